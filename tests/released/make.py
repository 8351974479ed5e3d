"""Write `data/`. It must run on the released code, so copy this folder into a checkout of it:

    git worktree add ../released f6442d4
    cp -r tests/released ../released/tests/
    (cd ../released && python -m tests.released.make)
    cp -r ../released/tests/released/data tests/released/

The hosted judges are the real SDKs on a mock transport, so the endpoints in the keys are the real
ones and nothing is sent. The embedded judge downloads Flan-T5 small. All labels are scripted.
Only this script uses private names, which are those of that commit.
"""

import hashlib
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import tempfile
import uuid
import warnings
from contextlib import closing
from pathlib import Path

import anthropic
import httpx2
import numpy as np
import openai
import openpyxl
import pandas as pd

import judgekit as jk
from tests.released.cases import analyses, baseline, calls, cells, rubrics
from tests.released.goldens import DATA, as_json, columns

COMMIT = "f6442d4"
ROOT = Path(jk.__file__).parents[1]


def dice(text):
    return random.Random(hashlib.sha256(text.encode()).digest())


def filled(schema, rng, key=""):
    """A value that fits the schema."""
    if "properties" in schema:
        return {name: filled(inner, rng, name) for name, inner in schema["properties"].items()}
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if key == "confidence":
        return rng.choice([0.6, 0.9])
    return {"string": "So.", "array": ["Read it.", "Rate it."]}.get(
        schema["type"], rng.randint(0, 1)
    )


def words(prompt, schema):
    """A chat model's reply. Replies vary, so that one found under a wrong key shows."""
    if "[END]" in prompt:
        return "[END]" if "It is refunded" in prompt else f"Order {len(prompt) % 97}, please."
    if "Mumble on." in prompt or ("Mumble." in prompt and "Hard to say" not in prompt):
        return "Hard to say."
    return json.dumps(filled(schema, random) if schema else {"score": dice(prompt).randint(1, 5)})


def decision(question):
    answer = {"type": question["type"], "name": question["name"], "confidence": 0.7}
    if question["type"] == "predicate":
        return answer | {"probability": random.choice([0.1, 0.3, 0.8])}
    if question["type"] == "score":
        return answer | {"score": random.randrange(2 * len(question["levels"]) - 1) / 2}
    return answer | {"choice": random.choice(question["choices"])["value"]}


def serve(request):
    body, path = json.loads(request.content), request.url.path
    usage = {"input_tokens": 1500, "output_tokens": 20, "prompt_tokens": 1500}
    reply = {"usage": usage | {"completion_tokens": 20}}
    if path.endswith("/decisions"):
        return httpx2.Response(200, json=reply | {"answers": [*map(decision, body["questions"])]})
    form = body.get("response_format", {}).get("json_schema")
    form = form or body.get("output_config", {}).get("format", {})
    prompt = json.dumps([body.get("system"), body["messages"]])
    said = words(prompt, form.get("schema"))
    message = {"content": said, "refusal": "No." if "Refuse." in prompt else None}
    reply |= {"content": [{"type": "text", "text": said}], "stop_reason": "end_turn"}
    return httpx2.Response(200, json=reply | {"choices": [{"message": message}]})


def answering(name, base_url=None, **settings):
    """`jk.Model`, with a stand-in behind it."""
    provider = name.partition(":")[0]
    if provider == "local":
        return jk.Model(name)
    if provider == "mine":
        return jk.Model(name, function=lambda prompt: words(prompt, prompt.schema))
    sdk = anthropic.Anthropic if provider == "anthropic" else openai.OpenAI
    transport = httpx2.Client(transport=httpx2.MockTransport(serve))
    client = sdk(api_key="none", base_url=base_url, http_client=transport)
    return jk.Model(name, client=client, **settings)


def prepare_judges(scratch):
    from judgekit.criteria.question import Prompt
    from judgekit.judges.embedded.files import ModelFiles

    class Text(str):
        """A function gets only the prompt's text. Ours needs the schema, to answer any design."""

    def text(prompt, plain=Prompt.text.fget):
        found = Text(plain(prompt))
        found.schema = json.loads(prompt.schema or "null")
        return found

    Prompt.text = property(text)
    # The small model answers under the default judge's name: the keys are what is pinned.
    small = ModelFiles("google/flan-t5-small").converted(progress=False)
    os.environ["JUDGEKIT_MODELS"] = str(scratch)
    for size in ("small", "large"):
        (scratch / ModelFiles(f"google/flan-t5-{size}").version()).symlink_to(small)


def write_json(name, cases):
    """One line for each entry of each case, so that a changed figure is a small diff."""

    def entries(case):
        if not isinstance(case, dict):
            return json.dumps(case)
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in case.items()]
        return "{\n" + ",\n".join(lines) + "}"

    lines = [f"{json.dumps(key)}: {entries(case)}" for key, case in cases.items()]
    (DATA / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_cache():
    with closing(sqlite3.connect(jk.cache.info().path)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        lines = [*db.iterdump(), f"PRAGMA user_version = {version};\n"]
    (DATA / "cache.sql").write_text("\n".join(lines), "utf-8")


def label(df, path, answer, **options):
    """Send the widget what the browser would, for `answer(position of the row)`."""
    widget = jk.label(df, path, **options)
    stamp = widget._answer_open()["stamp"]
    records = [
        {"id": uuid.uuid4().hex[:8], "row": row, "values": widget._turned(row, answer(position))}
        for row, position in zip(
            widget._rows, df.index.get_indexer(widget._cells.index).tolist(), strict=True
        )
    ]
    widget._answer_save([record | stamp for record in records])


def write_cell_labels():
    df = cells.frame()
    for task, (options, answer) in cells.TASKS.items():
        label(df, DATA / f"cells_{task}.jsonl", answer, rater="ann", **options)


def write_sheet(path, df, answer, **options):
    book = openpyxl.load_workbook(jk.label_sheet(df, path, **options))
    tab = book["Labels"]
    headings = [cell.value for cell in tab[1]]
    for line in tab.iter_rows(min_row=2):
        row = dict(zip(headings, line, strict=True))
        for heading, value in answer({k: cell.value for k, cell in row.items()}).items():
            row[heading].value = value
    book.save(path)
    return pd.DataFrame(list(tab.values)[1:], columns=headings)


def write_labels_and_sheets():
    df = baseline.rows()
    for rater in baseline.RATERS:
        answer = lambda position, rater=rater: baseline.rate(rater, position)  # noqa: E731
        label(df, DATA / "raters.jsonl", answer, n=30, criteria=baseline.RUBRIC, rater=rater)
    drawn = jk.sample(df.assign(long=df.index % 7 > 4), 12, by="long")
    label(drawn, DATA / "strata.jsonl", lambda i: {"safe": i % 2}, criteria=cells.SAFE, rater="bo")

    def scores(row):
        grade = int(re.search(r"grade (\d)", row["output"])[1])
        return {"label: correct": grade, "label: clear": "4/5", "note": "Poor." * (grade == 1)}

    def better(row):
        a, b = (re.search(r"grade (\d)", row[side])[1] for side in "AB")
        return {"label: winner": "tie" if a == b else "A" if a > b else "B"}

    sheet = write_sheet(DATA / "dee.xlsx", df, scores, n=8, criteria=baseline.RUBRIC)
    sheet.to_csv(DATA / "dee.csv", sep=";", index=False)
    write_sheet(DATA / "pairs.xlsx", df, better, n=8, rater="eve", **cells.TASKS["pair"][0])
    files = ("raters.jsonl", "strata.jsonl", "dee.xlsx", "dee.csv", "pairs.xlsx")
    joined = {
        name: columns(jk.with_labels(df, DATA / name, holdout=0.5), "human") for name in files
    }
    write_json("labels", joined | {"sample": {"rows": as_json(drawn.index)}})


def write_judged():
    df = baseline.rows()
    for run in baseline.runs(answering).values():
        df = run(df, progress=False)
    both = jk.with_labels(df, DATA / "raters.jsonl", holdout=0.5)
    both.assign(human_file="raters.jsonl").to_csv(DATA / "judged.csv", index=False)


def write_ratings(size=120):
    rng = np.random.default_rng(0)
    chat = rng.permutation(size) % 30
    quality = rng.normal(3.2, 0.9, size) + rng.normal(0, 0.6, 30)[chat]
    second = quality + rng.normal(0.3, 1, size)

    def grades(truth, noise):
        return np.rint(truth + rng.normal(0, noise, size)).clip(1, 5).astype(int)

    def choices(lean=0):
        gap = second - quality + rng.normal(lean, 0.5, size)
        return np.select([gap > 0.25, gap < -0.25], ["b", "a"], "tie")

    df = pd.DataFrame({"id": range(size), "chat": chat, "week": np.arange(size) % 4})
    df["topic"] = rng.choice(["billing", "account"], size)
    df["author"] = rng.choice(["claude", "gpt"], size)
    df["weight"] = rng.choice([1, 3], size)
    df["length"], df["length_v2"] = rng.integers(20, 400, (2, size))
    df["score"] = pd.Series(grades(quality + df.length / 400 - 0.5, 0.4), dtype="Int64")
    df.loc[[5, 77], "score"] = pd.NA
    df["fine"] = (quality + rng.normal(0, 0.4, size)).clip(1, 5).round(2)
    df["cheap"], df["v2"], df["ann_v2"] = (
        grades(quality, 1.2),
        grades(second, 0.4),
        grades(second, 0.4),
    )
    df["ok"] = (grades(quality, 0.4) > 2).astype(int)
    df["ok_confidence"] = (0.5 + abs(quality - 2.5) / 4).clip(0, 1).round(2)
    df["score_confidence"] = rng.uniform(0.4, 1, size).round(2)
    for rater in analyses.PEOPLE:
        df[rater] = grades(quality, 0.45)
        df[f"{rater}_ok"] = (df[rater] > 2).astype(int)
    kinds = np.array(["", "wrong", "wrong", "vague", "right", "right"])
    df["kind"], df["ann_kind"] = kinds[grades(quality, 0.4)], kinds[df.ann]
    df["choice"], df["swapped"], df["ann_choice"] = choices(-0.2), choices(0.2), choices()
    df.to_csv(DATA / "ratings.csv", index=False)


def write_manual():
    text = "# The examples of the released manual\n"
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        if found := re.findall(r"^```py(?:thon)?\n.*?^```\n", page.read_text("utf-8"), re.M | re.S):
            text += f"\n## {page.stem}\n\n" + "\n".join(found)
    (DATA / "manual.txt").write_text(text, "utf-8")


def main(scratch):
    changed = subprocess.run(["git", "diff", "--quiet", COMMIT, "--", "judgekit", "docs"], cwd=ROOT)
    if changed.returncode:
        raise SystemExit(f"The code in {ROOT} is not that of {COMMIT}.")
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name == "JUDGEKIT_MODEL":
            del os.environ[name]
    os.environ["JUDGEKIT_CACHE"] = str(scratch / "cache")
    warnings.simplefilter("ignore", jk.JudgeWarning)
    random.seed(0)
    shutil.rmtree(DATA, ignore_errors=True)
    (DATA / "rubrics").mkdir(parents=True)
    prepare_judges(scratch)

    verdicts = {call: calls.verdicts(call, answering, concurrency=1) for call in calls.CALLS}
    write_json("verdicts", verdicts)
    write_json("versions", {name: rubric.version for name, rubric in rubrics.RUBRICS.items()})
    for name in rubrics.SAVED:
        rubrics.RUBRICS[name].save(DATA / "rubrics" / f"{name}.json")
    write_cell_labels()
    write_labels_and_sheets()
    write_judged()
    write_cache()
    write_ratings()
    write_json("figures", {name: analyses.figures(name) for name in analyses.ANALYSES})
    write_manual()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
