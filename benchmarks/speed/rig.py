"""The peers' environments, the server's process, and one tool's run in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import judgekit as jk
from benchmarks.speed.tools import WARM_UP
from tests.support.server import Remote

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PEERS = {
    "pydantic": "pydantic-evals==2.85.0",
    "phoenix": "arize-phoenix-evals==3.9.4",
    "inspect": "inspect-ai==0.3.299",
    "deepeval": "deepeval==4.3.1",
}
NO_TELEMETRY = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
    "RAGAS_DO_NOT_TRACK": "true",
    "DO_NOT_TRACK": "1",
}


def python(tool):
    """The interpreter that has this tool. A peer is installed on first use."""
    if tool not in PEERS:
        return sys.executable
    folder = HERE.parent / ".envs" / tool
    interpreter, installed = folder / "bin" / "python", folder / PEERS[tool]
    if not installed.exists():
        print(f"Installing {PEERS[tool]} in {folder}", flush=True)
        venv.create(folder, clear=True, with_pip=True)
        pip = [interpreter, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, PEERS[tool], "openai"], check=True)
        installed.touch()
    return interpreter


def rows(count, start=0):
    """The bundled support answers, numbered so that no two rows are alike."""
    df = jk.datasets.load("support_answers")[["input", "output"]]
    numbers = range(start, start + count)
    df = df.iloc[[i % len(df) for i in numbers]].reset_index(drop=True)
    return df.apply(lambda texts: texts + [f" (ticket {i})" for i in numbers])


@contextlib.contextmanager
def serve(**fields):
    command = [sys.executable, "-m", "benchmarks.speed.server", json.dumps(fields)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            yield Remote(process)
        finally:
            process.terminate()


def child(command, folder, server=None):
    """Run a command that has an empty home and cache, and none of the user's keys or proxies."""
    env = {"PATH": os.environ["PATH"], "HOME": folder, "JUDGEKIT_CACHE": folder}
    env |= {"PYTHONPATH": str(ROOT), **NO_TELEMETRY, **(server.env if server else {})}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return done.stdout


def run(tool, server, count, **options):
    """The wall and CPU seconds of each pass of `tool` over `count` rows."""
    with tempfile.TemporaryDirectory() as folder:
        rows(count + WARM_UP).to_json(Path(folder, "rows.json"), orient="records")
        job = json.dumps({"tool": tool, **options})
        # -P, since a script's folder would otherwise come first on the path.
        child([python(tool), "-P", HERE / "tools.py", job], folder, server)
        return json.loads(Path(folder, "result.json").read_text())


def alone(name, *args, folder, server=None):
    """The result of a function of `alone.py`, in a new process."""
    command = [sys.executable, "-m", "benchmarks.speed.alone", name, *map(str, args)]
    return json.loads(child(command, folder, server))
