"""`with_labels` on a table that was made elsewhere."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import judgekit as jk
from tests.support.judged_frames import RUBRIC, paired, scored, scripted, texts
from tests.support.people import Rater

LONG = pd.DataFrame(
    {
        "id": [1, 1, 2, 3, 3],
        "who": ["ann", "bo", "ann", "Ann ", "bo"],
        "stars": [5, 4, 2, 3, None],
        "why": [None, "Fine, née ok", "Wrong", None, "Unsure"],
    }
)
TOLD = {"on": "id", "value": "stars", "rater": "who", "note": "why"}


def frame(n=4):
    return texts(n).assign(id=range(n))


def values(column):
    return column.astype(object).where(column.notna(), None).tolist()


def check(both):
    assert values(both.human) == [None, 4.5, 2, 3]
    assert values(both.human__ann) == [None, 5, 2, 3]
    assert values(both.human__bo) == [None, 4, None, None]
    assert values(both.human_note) == [None, "bo: Fine, née ok", "ann: Wrong", "bo: Unsure"]


def test_a_long_table_gives_the_usual_columns_and_replaces_earlier_ones():
    both = frame().judge.with_labels(LONG, **TOLD)
    check(both)
    pd.testing.assert_frame_equal(both.judge.with_labels(LONG, **TOLD), both)


def csv(**options):
    return LONG.to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", csv().encode()),
        ("a.CSV", csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig")),
        ("a.txt", csv(sep="\t").encode("utf-16")),
        ("a.csv", f"Ratings, week 3\n\n{csv()}\n,,,\n".encode()),
        ("a.csv", (csv() + csv()).encode()),
        ("a.csv", csv(na_rep="").replace("id,who,stars", " ID, Who ,STARS").encode()),
        ("a.csv", csv().replace("bo,,", "bo,n/a,").encode()),
        ("a.csv", csv().replace("Ann ", "ANN.").encode()),
        ("a.jsonl", LONG.to_json(orient="records", lines=True).encode() + b"\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    check(frame().judge.with_labels(tmp_path / name, **TOLD))


def test_a_workbook_with_a_title_and_another_tab(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Rate each id"]}).to_excel(book, sheet_name="Help")
        LONG.to_excel(book, sheet_name="Ratings", index=False, startrow=2, startcol=1)
    check(frame().judge.with_labels(path, **TOLD))
    LONG.assign(stars="#DIV/0!").to_excel(broken := tmp_path / "b.xlsx")
    with pytest.raises(ValueError, match="has '#DIV/0!', first at index '2 on tab"):
        scored(frame()).judge.with_labels(broken, **TOLD)


def test_a_workbook_with_a_tab_for_each_rater(tmp_path):
    told = {"on": "id", "value": "stars", "note": "why"}
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for i, (who, own) in enumerate(LONG.groupby(LONG.who.str.strip().str.lower())):
            own.drop(columns="who").to_excel(book, sheet_name=who, index=False, startrow=i)
    with pytest.raises(ValueError, match=r"'ann', 'bo'\] all have.*rater=.tab."):
        frame().judge.with_labels(path, **told)
    check(frame().judge.with_labels(path, **told, rater="tab"))
    with pd.ExcelWriter(path, mode="a") as book:
        LONG.rename(columns={"stars": "star"}).to_excel(book, sheet_name="cy")
    with pytest.warns(jk.JudgeWarning, match=r"tabs \['cy'\] are left out"):
        check(frame().judge.with_labels(path, **told, rater="tab"))


def workbook(path, tabs, hidden=(), merged=()):
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            tab.append(row)
        for cells in merged:
            tab.merge_cells(cells)
    book.save(path)
    return path


def test_tabs_neither_lose_nor_invent_labels(tmp_path):
    told = {"on": "id", "value": "ok", "rater": "Tab", "note": "why"}
    tabs = {
        "ann": [["id", "ok", "why"], [0, "y", "Fine"], [1, "n"]],
        "bo": [["id", "ok"], [0, "n"], [1, "Not sure"]],
        "old": [["id", "ok"], [0, "n"], [1, "y"]],
        "cy": [["ticket", "fine"], [0, "y"], [1, "y"]],
    }
    with pytest.warns(jk.JudgeWarning) as said:
        both = frame(2).judge.with_labels(workbook(tmp_path / "a.xlsx", tabs, ["old"]), **told)
    warned = " ".join(str(each.message) for each in said)
    assert "'old' is hidden" in warned and "['cy'] are left out" in warned
    assert "['bo'] have no column 'why'" in warned
    assert values(both.human) == [0.5, 0] and values(both.human_note) == ["ann: Fine", None]
    tabs = {"ann": tabs["ann"], "bo": [["id", "ok", "why"], [0, "y"], [0, "n"]]}
    with pytest.raises(ValueError, match="'2 on tab bo', '3 on tab bo'. Both are by 'bo'"):
        frame(2).judge.with_labels(workbook(tmp_path / "b.xlsx", tabs), **told)


@pytest.mark.filterwarnings("error")
def test_headings_that_are_merged_over_two_rows_are_no_label(tmp_path):
    rows = [["id", "ok", "Notes"], [None, None, "(optional)"], [0, "y"], [1, "n"]]
    path = workbook(tmp_path / "a.xlsx", {"s": rows}, merged=["A1:A2", "B1:B2"])
    assert values(frame(2).judge.with_labels(path, on="id", value="ok").human) == [True, False]


def test_ratings_that_name_their_raters_may_be_spread_over_tabs(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        LONG.head(2).to_excel(book, sheet_name="Week 1")
        LONG.tail(-2).to_excel(book, sheet_name="Week 2")
    check(frame().judge.with_labels(path, **TOLD))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", csv().encode("cp1252"), "not UTF-8"),
        ("a.csv", csv().replace("4.0", "4,5").encode(), "Expected 4 fields"),
        ("a.csv", csv().replace("stars", "star").encode(), "Did you mean 'star'"),
        ("a.csv", b"\n", "empty"),
        ("a.jsonl", b"", "empty"),
        ("a.csv", b"id,who,stars,why\n", "no rows"),
        ("a.xlsx", b"no workbook", "not a zip file"),
        ("a.jsonl", b'{"id": 1}\n[1]', "Line 2"),
        ("a.parquet", b"", "pass the DataFrame"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=f"In .*{name}.*{message}"):
        frame().judge.with_labels(tmp_path / name, **TOLD)


def test_our_own_files_and_tables_are_told_apart(tmp_path):
    Rater(frame(), tmp_path / "ours.jsonl").label()
    frame().judge.label_sheet(tmp_path / "ours.xlsx", criteria="Is it good?")
    for name in ("ours.jsonl", "ours.xlsx"):
        with pytest.raises(ValueError, match="Leave out on="):
            frame().judge.with_labels(tmp_path / name, **TOLD)
    LONG.to_csv(tmp_path / "a.csv")
    LONG.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for table in (LONG, tmp_path / "a.csv", tmp_path / "a.jsonl"):
        with pytest.raises(ValueError, match='on="id", value="rating"'):
            frame().judge.with_labels(table)


@pytest.mark.parametrize("ours", [7, 7.0, "7", "007", " 7"])
@pytest.mark.parametrize("theirs", [7, 7.0, "7", "7.0", "7,0", " 7 ", "007"])
def test_a_key_matches_however_it_is_spelt(ours, theirs):
    df = pd.DataFrame({"id": [ours, None, 70, 0.7]}, dtype=object)
    both = df.judge.with_labels(pd.DataFrame({"id": [theirs], "ok": "yes"}), on="id", value="ok")
    assert values(both.human) == [True, None, None, None]


def test_keys_that_differ_in_case_or_a_last_digit_stay_apart():
    ids = ["aB", "Ab", "q1", 2**60, 2**60 + 1, pd.Timestamp("2026-03-01")]
    df = pd.DataFrame({"id": ids})
    table = pd.DataFrame({"id": ["Ab", "Q1", str(2**60 + 1), "2026-03-01"], "n": [1, 2, 3, 4]})
    assert values(df.judge.with_labels(table, on="id", value="n").human) == [None, 1, 2, None, 3, 4]
    with pytest.raises(ValueError, match="'ab' fits several rows"):
        df.judge.with_labels(table.replace("Ab", "ab"), on="id", value="n")


def test_a_key_may_fit_copies_of_a_row_but_not_different_rows():
    twice = pd.concat([frame().assign(run=1), frame().assign(run=2)])
    assert twice.judge.with_labels(LONG, **TOLD).human.count() == 6
    twice["output"] += twice.run.astype(str)
    with pytest.raises(ValueError, match="'1' fits several rows, which differ in 'output'"):
        twice.judge.with_labels(LONG, **TOLD)
    told = TOLD | {"on": {"id": "id", "run": "version"}}
    check(twice.set_index("run").judge.with_labels(LONG.assign(version="2"), **told).loc[2])


def test_unmatched_keys_are_counted_and_their_values_are_not_read():
    more = pd.DataFrame({"id": [9, "Total", None], "stars": [1, 44, 2]})
    with pytest.warns(jk.JudgeWarning, match="3 of 6 labelled keys match no row.*'9', 'Total'"):
        check(frame().judge.with_labels(pd.concat([LONG, more]), **TOLD))
    with pytest.raises(ValueError, match="No key of the table"):
        frame().judge.with_labels(more, on="id", value="stars")


@pytest.mark.parametrize(
    ("typed", "meant"), [("RUN-190", "RUN-0190"), ("190", "RUN-0190"), ("no_id", "No id")]
)
def test_a_key_that_nearly_matches_is_named_and_not_guessed(typed, meant):
    df = pd.DataFrame({"id": ["RUN-0019", "RUN-0190", "RUN-1900", "No id", None]})
    table = pd.DataFrame({"id": ["RUN-0019", None, typed], "ok": "yes"})
    with pytest.warns(jk.JudgeWarning, match=f"'{typed}' looks like the frame's '{meant}'"):
        assert df.judge.with_labels(table, on="id", value="ok").human.count() == 1


def test_two_labels_from_one_person_are_never_averaged():
    with pytest.raises(ValueError, match=r"'1' has the labels '5', '4'.*rater="):
        frame().judge.with_labels(LONG, on="id", value="stars")


def test_wide_tables_and_a_file_for_each_rater_agree(tmp_path):
    wide = pd.DataFrame({"id": [1, 2, 3], "ann": [5, 2, 3], "bo": [4, None, None], "why": "x"})
    both = frame().judge.with_labels(wide, on="id", value=["ann", "bo"])
    for name in ("ann", "bo"):
        wide[["id", name]].set_axis(["id", "n"], axis=1).to_csv(tmp_path / f"{name}.csv")
    files = frame().judge.with_labels(*tmp_path.glob("*.csv"), on="id", value="n")
    pd.testing.assert_frame_equal(both, files)
    assert values(both.human) == [None, 4.5, 2, 3]
    noted = frame().judge.with_labels(wide, on="id", value=["ann", "bo"], note="why")
    assert values(noted.human_note) == [None, "x", "x", "x"]


def test_one_rater_has_a_column_of_their_own_only_if_named():
    table = LONG[LONG.who != "bo"]
    for told, own in [({}, []), ({"rater": "who"}, ["human__ann"])]:
        both = scored(frame()).judge.with_labels(table, on="id", value="stars", **told)
        assert both.filter(like="human__").columns.tolist() == own
        assert values(both.human) == [None, 5, 2, 3] and both.judge.agreement().n == 3


def test_criteria_take_the_judges_names_and_weights():
    df = scored(frame(30), RUBRIC)
    table = df[["id"]].assign(right=df.score__correct, kind=df.score__tone)
    both = df.judge.with_labels(table, on="id", value={"Correct": "right", "tone": "kind"})
    assert np.allclose(both.human.astype(float), both.score.astype(float))
    assert both.judge.agreement("score__tone").to_frame().estimate["exact"] == 1
    table = table.assign(tone_ann=table.kind, tone_bo=1)
    both = df.judge.with_labels(table, on="id", value={"tone": ["tone_ann", "tone_bo"]})
    assert list(both.judge.agreement("score__tone").raters.index) == ["ann", "bo"]


@pytest.mark.parametrize("heading", ["{0}_{1}", "{1} {0}", "{0}{1}"])
def test_a_rater_whose_name_holds_a_criterions_is_one_person(heading):
    said = {"Brooke": True, "Ann": False}
    value = {name: [heading.format(name, who) for who in said] for name in ["ok", "tone"]}
    cells = {heading.format(name, who): said[who] for name in value for who in said}
    both = frame(1).judge.with_labels(pd.DataFrame({"id": [0], **cells}), on="id", value=value)
    assert both.loc[0, ["human", "human__Ann", "human__Brooke"]].tolist() == [0.5, 0, 1]


def test_raters_in_camel_case_headings_are_one_person_each():
    value = {name: [f"is{name.title()}{who}" for who in ["Ann", "Bo"]] for name in ["ok", "tone"]}
    cells = {column: column.endswith("Bo") for own in value.values() for column in own}
    both = frame(1).judge.with_labels(pd.DataFrame({"id": [0], **cells}), on="id", value=value)
    assert both.loc[0, ["human", "human__isAnn", "human__isBo"]].tolist() == [0.5, 0, 1]


def test_a_criterion_that_nobody_has_rated_yet_stays_blank():
    table = pd.DataFrame({"id": [0, 1], "right": [2, 4], "kind": ["n/a", None]})
    both = frame().judge.with_labels(table, on="id", value={"correct": "right", "tone": "kind"})
    assert (both.human__correct.count(), both.human__tone.count(), both.human.count()) == (2, 0, 0)


def test_labels_meet_the_verdicts_that_they_fit():
    df = paired(scored(frame()))
    table = pd.DataFrame({"id": [0, 1], "side": ["A", "Draw"], "ok": ["Pass", "no"], "n": [7, 2]})
    assert values(df.judge.with_labels(table, on="id", value="side").human)[:2] == ["a", "tie"]
    assert values(df.judge.with_labels(table, on="id", value="ok").human)[:2] == [True, False]
    with pytest.raises(ValueError, match="has 7, first at index 0"):
        df.judge.with_labels(table, on="id", value="n")


def test_labels_out_of_five_are_never_read_as_out_of_ten():
    table = pd.DataFrame({"id": range(40), "n": [1, 2, 3, 4, 5] * 8})
    options = {"scale": "1-10", "model": lambda prompt: "Score: 8"}
    for scale in (None, "1-5", "0-100"):
        with pytest.raises(ValueError, match="scale"):
            scored(frame(40), **options).judge.with_labels(table, on="id", value="n", scale=scale)
    with pytest.raises(ValueError, match="different scales"):
        scored(frame(40).judge.with_labels(table, on="id", value="n"), **options).judge.agreement()


def test_split_names_the_held_out_rows():
    table = LONG.assign(part=["Test", "holdout", "train", "dev", "tune"])
    both = frame().judge.with_labels(table, **TOLD, split="part")
    assert values(both.human_split) == [None, "holdout", "tune", "tune"]
    for wrong, message in [("val", "`split` has 'val'"), ("train", "'1' is in 'train', 'holdout'")]:
        with pytest.raises(ValueError, match=message):
            frame().judge.with_labels(table.replace("Test", wrong), **TOLD, split="part")


def test_a_held_out_row_keeps_its_side_and_the_sampling_stays_unrecorded():
    df, table = scored(frame(200)), pd.DataFrame({"id": range(0, 200, 2), "n": [2, 4] * 50})
    both = df.judge.with_labels(table, on="id", value="n", holdout=0.5)
    other = df.assign(id=df.id.map("{:04}".format))[::-1]
    again = other.judge.with_labels(table, on="id", value="n", holdout=0.5)[::-1]
    assert again.human_split.equals(both.human_split)
    held = int((both.human_split == "holdout")[::2].sum())
    for each in (both, pd.read_csv(io.StringIO(both.to_csv()))):
        result = each.judge.estimate(human="human")
        assert 35 < result.n_labels == held < 65 and "taken as a random sample" in result.sentence


def test_a_merged_cell_stands_in_each_of_its_rows(tmp_path):
    ok = ["yes", "no", "no", "no", "yes", "yes"]
    table = pd.DataFrame({"id": [0, 0, 1, 1, 2, 2], "who": ["ann", "bo"] * 3, "ok": ok})
    told, path = {"on": "id", "value": "ok", "rater": "who"}, tmp_path / "ratings.xlsx"
    for merged in (["id", "who"], ["who", "id"]):
        table.set_index(merged).sort_index().to_excel(path, startrow=2, startcol=1)
        assert values(frame(3).judge.with_labels(path, **told).human) == [0.5, 0, 1]


def test_blank_keys_between_rows_are_never_guessed():
    table = pd.DataFrame({"id": [0, None, 1, None, 2], "who": list("ababa"), "ok": "yes"})
    with pytest.raises(ValueError, match="have a label and no key, first at index 1.*fill it down"):
        frame().judge.with_labels(table, on="id", value="ok", rater="who")


def test_several_columns_of_notes_are_kept_under_their_headings():
    table = pd.DataFrame({"id": [0, 1, 2], "ok": "no", "Ann says": ["Rude", None, " "]})
    table["Bo says"] = ["Late", "Wrong", None]
    both = frame(3).judge.with_labels(table, on="id", value="ok", note=["Ann says", "Bo says"])
    assert values(both.human_note) == ["Ann says: Rude\nBo says: Late", "Bo says: Wrong", None]
    with pytest.raises(TypeError, match="`rater` names a column"):
        frame().judge.with_labels(table, on="id", value="ok", rater=["Ann says", "Bo says"])


def test_criteria_rated_before_judging_meet_a_scale_whose_foot_nobody_used():
    table = pd.DataFrame(
        {"id": range(20), "correct": [1, 2, 3, 4, 5] * 4, "tone": [3, 4, 5, 5] * 5}
    )
    told = {"on": "id", "value": {"correct": "correct", "tone": "tone"}}
    rubric = jk.Rubric([c.replace(weight=1) for c in RUBRIC.criteria])
    judging = {"model": scripted(parts=["correct", "tone"]), "progress": False}
    first = frame(20).judge.with_labels(table, **told).judge.score(rubric, **judging)
    assert first.human.tolist() == ((table.correct + table.tone) / 2).tolist()
    assert first.judge.agreement().n == 20


def test_a_part_of_a_key_may_be_blank():
    df = pd.DataFrame({"team": [None, None, None, "x"], "id": range(4), "ok": True})
    assert df.judge.with_labels(df, on=["team", "id"], value="ok").human.all(skipna=False)


def test_unsure_may_be_a_category():
    table = pd.DataFrame({"id": range(4), "tone": ["confident", "hedged", "unsure", "?"]})
    both = frame().judge.with_labels(table, on="id", value="tone")
    assert values(both.human) == ["confident", "hedged", "unsure", None]


def test_the_spellings_of_a_key_count_as_one_key():
    df = pd.DataFrame({"id": ["A1", "A2"], "output": ["x", "y"]})
    ratings = pd.DataFrame({"id": ["A1", "a1", "A2", "A9"], "who": list("pqpp"), "ok": 1})
    with pytest.warns(jk.JudgeWarning, match="1 of 3 labelled keys"):
        df.judge.with_labels(ratings, on="id", value="ok", rater="who")


def test_rows_stacked_under_a_labelled_frame_are_not_corrected_by_its_labels():
    df = pd.DataFrame(
        {"id": range(400), "score": [1, 1, 0, 0] * 100, "week": [1] * 200 + [2] * 200}
    )
    ratings = pd.DataFrame({"id": range(60), "ok": [1, 0, 0, 0] * 15})
    first = df.head(200).judge.with_labels(ratings, on="id", value="ok")
    stacked = pd.concat([first, df.tail(200)])
    with pytest.raises(ValueError, match="200 of 400 rows were added after.*calibration="):
        stacked.judge.estimate("score", "human")
    weeks = stacked.judge.estimate("score", "human", by="week")
    assert list(weeks.slices) == [1]
    assert weeks[1].to_frame().estimate["corrected"] == pytest.approx(0.25)
    assert stacked.judge.agreement().n == 60
    whole = stacked.judge.with_labels(ratings, on="id", value="ok")
    assert whole.judge.estimate("score", "human").verdict == "corrected"
    blank = stacked.assign(human_asked=stacked.human_asked.astype(object).fillna(""))
    with pytest.raises(ValueError, match="200 of 400 rows were added after"):
        blank.judge.estimate("score", "human")
    own = df.tail(200).assign(human=pd.array([True, False, False, False] * 15 + [None] * 140))
    result = pd.concat([first, own]).judge.estimate("score", "human")
    assert result.to_frame().estimate["corrected"] == pytest.approx(0.25)
    stray = own.assign(human=own.human.where(own.id == 200))
    with pytest.raises(ValueError, match="200 of 400 rows were added after"):
        pd.concat([first, stray]).judge.estimate("score", "human")
