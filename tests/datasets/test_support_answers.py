import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import judgekit as jk

ROOT = Path(__file__).parents[2]


def test_the_rows_are_whole_and_distinct():
    df = jk.datasets.load("support_answers")
    assert len(df) == jk.datasets.list().loc["support_answers", "rows"]
    assert df["id"].is_unique and df["input"].is_unique
    assert (df["output"] != df["output_v2"]).all()
    assert df.notna().all(axis=None) and df.ne("").all(axis=None)
    assert not df.filter(like="human").columns.size


def test_the_labels_mean_what_the_readme_says():
    df = jk.datasets.load("support_answers")
    readme = (ROOT / "data/README.md").read_text()
    table = re.findall(r"^\| (\d[ or\d]*) \| `(.+?)` \|.+\| (\d+) \| (\d+) \|$", readme, re.M)
    assert sum(int(row[2]) for row in table) == sum(int(row[3]) for row in table) == len(df)
    for ratings, kind, *counts in table:
        for end, count in zip(("", "_v2"), counts, strict=True):
            found = df.loc[df[f"kind{end}"] == kind, f"rating{end}"]
            assert len(found) == int(count)
            assert set(found) == set(map(int, ratings.split(" or ")))
            assert df[f"correct{end}"].equals(df[f"rating{end}"] >= 4)
    better = np.sign(df["rating_v2"] - df["rating"]).map({-1: "a", 0: "tie", 1: "b"})
    assert better.tolist() == df["preferred"].tolist()


def test_v2_is_better_on_every_topic_but_billing():
    correct = jk.datasets.load("support_answers").groupby("topic")[["correct", "correct_v2"]].mean()
    assert correct.mean().round(2).tolist() == [0.54, 0.78]
    assert correct.query("correct_v2 <= correct").index.tolist() == ["billing"]


def test_it_loads_from_inside_the_package_as_in_a_wheel(tmp_path):
    shutil.copytree(ROOT / "judgekit", tmp_path / "judgekit")
    shutil.copytree(ROOT / "data", tmp_path / "judgekit/data")
    code = "import judgekit as jk; print(jk.__file__, len(jk.datasets.load('support_answers')))"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert shown.strip() == f"{tmp_path / 'judgekit/__init__.py'} 150"
