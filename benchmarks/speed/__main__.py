import math
import os
import re
import statistics
import subprocess
import sys
import tempfile

from benchmarks import speed
from benchmarks.speed.rig import PEERS, ROOT, alone, python, run, serve
from benchmarks.speed.tools import WARM_UP

PATIENCE = 60  # seconds after which a tool at its defaults is stopped, as it cannot be the fastest
missed = []


def goal(what, value, *, most=math.inf, least=-math.inf, form=".2f"):
    met = least <= value <= most
    mark = f"at most {most:{form}}" if most < math.inf else f"at least {least:{form}}"
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:{form}} ({mark})")
    missed.extend([] if met else [what])


def cpu():
    """Client CPU per row: 1,000 rows at 200 ms, every tool set to 32 in flight"""
    costs = {}
    for tool in ("judgekit", "sdk", "sdk_aiohttp", *PEERS):
        # Phoenix climbs by a call every few seconds, and DeepEval is as slow for its CPU.
        count = 300 if tool in ("phoenix", "deepeval") else 1000
        with serve(delay=0.2) as server:
            passes = run(tool, server, count, concurrency=32, passes=1 + (tool == "judgekit"))
            calls = (server.stats()["count"] - WARM_UP) / count
        costs[tool] = passes[0]["cpu"] / count
        print(f"  {tool:<12}{costs[tool] * 1000:7.2f} ms a row, {count} rows, {calls:g} call a row")
        if tool == "judgekit":
            cached = passes[1]["cpu"] / passes[0]["cpu"]
    ours = costs["judgekit"]
    goal("CPU against the bare SDK", ours / costs["sdk"], most=1.5)
    goal("CPU against the bare SDK on aiohttp", ours / costs["sdk_aiohttp"], most=1.5)
    goal("CPU against the best peer", ours / min(map(costs.get, PEERS)), most=1 / 3)
    goal("CPU of a cached rerun against the first run", cached, most=0.1, form=".3f")


def defaults():
    """2,000 rows at 200 ms, every tool at its defaults"""
    seconds = {}
    for tool in ("judgekit", *PEERS):
        with serve(delay=0.2) as server:
            seconds[tool] = run(tool, server, 2000, patience=PATIENCE)[0]["wall"]
            stats = server.stats()
        took = f"{seconds[tool]:.1f} s"
        if seconds[tool] == math.inf:
            took = f"stopped at {PATIENCE} s, after {stats['count'] - WARM_UP:,} calls"
        print(f"  {tool:<12}{took}; at most {stats['peak']:,} in flight")
    fastest = min(PATIENCE, *map(seconds.get, PEERS))
    goal("Speed against the fastest peer", fastest / seconds["judgekit"], least=3)


def limits():
    """With no setting, against servers that have limits"""
    with serve(delay=0.5, max_in_flight=64) as server:
        seconds, stats = run("judgekit", server, 5000)[0]["wall"], server.stats()
    use = 5000 * 0.5 / 64 / seconds
    goal("64 in flight at 500 ms, 5,000 rows: share of the limit", use, least=0.9, form=".1%")
    goal("  calls answered 429", _refused(stats), most=0.05, form=".1%")

    # A model of 30 s a call under the default timeout, a hundred times as fast.
    with serve(delay=0.3, slots=1) as server:
        seconds, stats = run("judgekit", server, 60, timeout=3)[0]["wall"], server.stats()
    repeats = stats["count"] - WARM_UP - 60
    goal("One slot at 300 ms, timeout 3 s, 60 rows: calls timed out", repeats, most=0, form="d")
    print(f"  The slot was busy {60 * 0.3 / seconds:.0%} of the time; {stats['peak']} in flight")

    with serve(delay=0.5, rate=(600, 60)) as server:
        seconds, stats = run("judgekit", server, 1000)[0]["wall"], server.stats()
    print(
        f"  600 calls in any minute, 1,000 rows: all judged in {seconds:.0f} s (a minute is the "
        f"least), {_refused(stats):.1%} of calls answered 429"
    )


def _refused(stats):
    return stats["statuses"].get("429", 0) / stats["count"]


def size():
    """A function judge on 1,000,000 rows against 100,000"""
    with tempfile.TemporaryDirectory() as folder:
        small, large = (alone("function_judge", n, folder=folder) for n in (10**5, 10**6))
    print(f"  {small['cpu'] * 10:.0f} and {large['cpu']:.0f} µs of CPU a row")
    print(f"  the process peaks at {large['peak'] / 1e6:.0f} MB; frame {large['frame'] / 1e6:.0f}")
    goal("CPU time per row", large["cpu"] / small["cpu"] / 10, most=1.2)
    goal("Peak memory against the returned frame", large["peak"] / large["frame"], most=3)


def interrupts():
    """Ctrl-C: seconds until it raises"""
    with tempfile.TemporaryDirectory() as folder, serve(delay=0.2) as server:
        wait = alone("resume", 10_000, folder=folder, server=server)
        goal("In a live run of 10,000 rows", wait, most=1)
        goal("  calls repeated on resuming", server.stats()["count"] - 10_000, most=0, form="d")
    with tempfile.TemporaryDirectory() as folder:
        for name, wait in alone("interrupts", 10**6, folder=folder).items():
            goal(f"At the worst moment of a {name} pass over 1,000,000 rows", wait, most=1)


def import_():
    """`import judgekit` after `import pandas`, the median of nine processes"""
    code = (
        "from time import perf_counter as now; a = now(); import pandas; b = now();"
        "import judgekit; print((now() - b) / (b - a))"
    )
    shares = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    goal("Time added", statistics.median(shares), most=0.2, form=".1%")


def embedded():
    """The embedded judge against transformers (downloads torch and the weights)"""
    command = [sys.executable, "-m", "benchmarks.embedded_speed"]
    report = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    print(report, end="")
    ratio = re.search(r"ratio +([\d.]+)", report)
    goal("Rows per second", float(ratio[1]) if ratio else math.nan, least=3)


def main(names):
    parts = (cpu, defaults, limits, size, interrupts, import_, embedded)
    known = {part.__name__.rstrip("_"): part for part in parts}
    if not set(names) <= set(known):
        return speed.__doc__
    sys.stdout.reconfigure(line_buffering=True)
    if not names or {"cpu", "defaults"} & set(names):
        for peer in PEERS:
            python(peer)
    for name in names or known:
        print(f"\n{known[name].__doc__} (load {os.getloadavg()[0]:.1f})")
        known[name]()
    return int(bool(missed))


raise SystemExit(main(sys.argv[1:]))
