import csv
import datetime
import shutil
import zipfile

import pandas as pd
import pytest
from openpyxl import load_workbook

import judgekit as jk
from tests.labels.test_join import RUBRIC, pairs
from tests.support.people import (
    QUESTION,
    Rater,
    correct,
    counts,
    duel,
    frame,
    judged,
    number_in,
    truth,
)

LABEL = "label: correct"


@pytest.fixture
def sheet(tmp_path):
    return judged(frame()).judge.label_sheet(tmp_path / "ann.xlsx", n=10)


def edit(path, change):
    """Rewrite the first tab's rows, given as dicts."""
    book = load_workbook(path)
    titles, *rows = book.active.values
    rows = change([dict(zip(titles, row, strict=True)) for row in rows])
    book.active.delete_rows(1, book.active.max_row)
    for y, row in enumerate([rows[0].keys(), *(row.values() for row in rows)], 1):
        for x, value in enumerate(row, 1):
            book.active.cell(y, x, value)
    book.save(path)


def fill(spell=lambda value: value):
    return lambda rows: [r | {LABEL: spell(truth(int(r["output"].split()[1])))} for r in rows]


def check(*paths, size=10):
    both = frame().judge.with_labels(*paths)
    labelled = both.dropna(subset="human")
    assert labelled["human__ann"].tolist() == labelled["truth"].tolist()
    assert counts(both.replace({"human_sampling": {"skipped": "eligible"}})) == {
        "eligible": 40 - size,
        "random": size,
    }
    assert both["human_weight"].sum() == pytest.approx(40)
    return both


def test_the_sheet_is_the_blind_sample_of_label(tmp_path, path):
    df = judged(frame()).assign(score_reason="SECRET")
    levels = jk.Criterion(QUESTION, levels=["Wrong", "Partly right", "Right"])
    made = df.judge.label_sheet(tmp_path / "s.xlsx", 10, levels)
    book = load_workbook(made)
    shown = [f"answer {number_in(item)}" for item in Rater(df, path, 10).items]
    assert [row[2] for row in book["Labels"].values][1:] == shown
    assert ("2", "Partly right") in book["Guide"].values
    [rule] = book["Labels"].data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("D2:D11", "Choices!$D$1:$D$3")
    assert [cell.value for cell in book["Choices"]["D"]] == ["1", "2", "3"]
    with zipfile.ZipFile(made) as archive:
        assert not any(b"SECRET" in archive.read(name) for name in archive.namelist())


def test_text_stays_text_and_whole(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "#N/A", "bell\x07", "\ud83d", "x" * 70_000, "😀" * 20_000]
    df = pd.DataFrame({"output": texts}, dtype=object)
    tab = load_workbook(df.judge.label_sheet(tmp_path / "s.xlsx", criteria="=2+2")).active
    assert {cell.data_type for row in tab for cell in row if cell.value} == {"s"}
    rows = [[cell or "" for cell in row[1:4]] for row in list(tab.values)[1:]]
    assert max(len(cell.encode("utf-16-le")) for row in rows for cell in row) <= 2 * 32_767
    assert set(map("".join, rows)) == {*texts[:3], "bell\ufffd", "\ufffd", *texts[5:]}


@pytest.mark.parametrize(("text", "lines"), [("Yes", 1), ("a\nb\nc", 3), ("word " * 40, 5)])
def test_a_row_is_as_high_as_its_longest_text(tmp_path, text, lines):
    made = frame(1).assign(input=text).judge.label_sheet(tmp_path / "s.xlsx", criteria=QUESTION)
    assert load_workbook(made).active.row_dimensions[2].height // 15 == lines


def test_a_sheet_is_never_overwritten(sheet):
    before = sheet.read_bytes()
    with pytest.raises(FileExistsError):
        judged(frame()).judge.label_sheet(sheet)
    assert sheet.read_bytes() == before


@pytest.mark.parametrize("spell", [int, float, str, " {} ".format, "{},0".format, "{}/5".format])
def test_labels_as_people_type_them(sheet, spell):
    edit(sheet, fill(spell))
    check(sheet)


@pytest.mark.parametrize(
    ("change", "size"),
    [
        (lambda rows: sorted(rows, key=lambda row: row["output"]), 10),
        (lambda rows: [{k.upper() + " ": v for k, v in reversed(r.items())} for r in rows], 10),
        (lambda rows: [{"mine": "x"} | row for row in rows], 10),
        (lambda rows: [*rows[:5], dict.fromkeys(rows[0]), *rows[5:], rows[0]], 10),
        (lambda rows: [*rows, dict.fromkeys(rows[0]) | {"row id": "Mean", LABEL: 3.2}], 10),
        (lambda rows: [rows[0] | {LABEL: None}, rows[1] | {LABEL: "n/a"}, *rows[2:]], 8),
        (lambda rows: rows[3:], 7),
    ],
)
def test_sheets_as_people_leave_them(sheet, change, size):
    edit(sheet, lambda rows: change(fill()(rows)))
    check(sheet, size=size)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_sheet_saved_as_csv(sheet, separator, encoding):
    edit(sheet, fill("{},0".format))
    with sheet.with_suffix(".csv").open("w", newline="", encoding=encoding) as file:
        rows = [["Résumé of labels"], [], *load_workbook(sheet).active.values]
        csv.writer(file, delimiter=separator).writerows(rows)
    check(sheet.with_suffix(".csv"))


def test_a_csv_with_a_remark_under_no_heading_and_a_note_that_lost_its_accents(sheet):
    edit(sheet, lambda rows: [row | {"note": "née"} for row in fill()(rows)])
    *rows, last = load_workbook(sheet).active.values
    with sheet.with_suffix(".csv").open("w", newline="", encoding="cp1252") as file:
        csv.writer(file).writerows([*rows, [*last, "ask Bo"]])
    with pytest.warns(jk.JudgeWarning, match="Notes in .* have lost letters"):
        check(sheet.with_suffix(".csv"))


def test_a_total_and_an_empty_copy_of_the_tab_are_no_labels(sheet):
    edit(sheet, lambda rows: [*fill()(rows), dict.fromkeys(rows[0]) | {LABEL: "=SUM(D2:D11)"}])
    book = load_workbook(sheet)
    book.create_sheet("Copy").append(next(book.active.values))
    book.save(sheet)
    check(sheet)
    book["Copy"].append(list(book.active.values)[1])
    book.save(sheet)
    with pytest.raises(ValueError, match=r"ann.xlsx.*tabs \['Labels', 'Copy'\]"):
        check(sheet)


def test_a_sheet_rewritten_by_pandas_keeps_its_weights(tmp_path):
    df = judged(frame(100)).assign(low=lambda df: df["truth"] == 1)
    made = df.judge.sample(10, by="low").judge.label_sheet(tmp_path / "s.xlsx")
    pd.read_excel(made).assign(**{LABEL: 3}).iloc[::-1].to_excel(made)
    both = df.judge.with_labels(made)
    assert both.groupby("low")["human_weight"].mean().to_dict() == {False: 16, True: 4}
    assert counts(both) == {"eligible": 90, "random": 10}


def test_a_sheet_of_a_filtered_frame_does_not_pass_for_the_whole(tmp_path):
    made = judged(frame()).query("truth < 3").judge.label_sheet(tmp_path / "s.xlsx", 5)
    edit(made, fill())
    assert counts(frame().judge.with_labels(made))["outside"] == 24


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [rows[0] | {LABEL: 7}], "row 2, 'label: correct': 7 is not on the scale 1-5"),
        (lambda rows: [rows[0] | {LABEL: "3 or 4"}], "'3 or 4' is not on the scale"),
        (lambda rows: [rows[0] | {LABEL: datetime.datetime(2026, 4, 5)}], "is not on the scale"),
        (lambda rows: [rows[0] | {LABEL: 1}, rows[0] | {LABEL: 2}], "rows 2 and 3 have one id"),
        (lambda rows: [rows[0] | {LABEL: 1, "row id": "r12"}], "row 2 has a label, but its id"),
        (lambda rows: [rows[0] | {"judgekit": None}], "hidden column 'judgekit'"),
        (lambda rows: [{k: v for k, v in rows[0].items() if k != LABEL}], "No column 'label: "),
        (lambda rows: [{"id": 1, "human": 2}], "no rows under a heading 'row id'"),
    ],
)
def test_what_cannot_be_read_is_named(sheet, change, message):
    edit(sheet, change)
    with pytest.raises(ValueError, match=message):
        frame().judge.with_labels(sheet)


def test_copies_are_raters_and_mix_with_the_widget(sheet, path):
    edit(sheet, lambda rows: [row | {"note": "hard"} for row in fill()(rows)])
    copy = shutil.copy(sheet, sheet.with_name("bo.xlsx"))
    Rater(judged(frame()), path, 10, rater="cy").label()
    both = check(sheet, copy, path)
    assert both[["human__ann", "human__bo", "human__cy"]].count().tolist() == [10] * 3
    assert set(both["human_note"].dropna()) == {"ann: hard\nbo: hard"}


def test_pairs_come_back_on_their_true_sides(tmp_path):
    made = duel(pairs(), "old", "new").judge.label_sheet(tmp_path / "s.xlsx", rater="Di")
    edit(
        made, lambda rows: [r | {"label: winner": "A" if "good" in r["A"] else " b"} for r in rows]
    )
    assert set(pd.read_excel(made)["label: winner"]) == {"A", " b"}
    assert set(pairs().judge.with_labels(made)["human__Di"]) == {"b"}


def test_a_rubric_has_a_column_for_each_criterion(tmp_path):
    made = frame().judge.label_sheet(tmp_path / "s.xlsx", 4, RUBRIC)
    edit(made, lambda rows: [row | {LABEL: "3", "label: safe": "YES"} for row in rows])
    assert frame().judge.with_labels(made)["human"].dropna().tolist() == [0.625] * 4


def test_a_short_csv_leaves_the_widget_s_longer_sample_random(sheet, path):
    Rater(judged(frame()), path, 30, rater="bo").label()
    edit(sheet, fill())
    with sheet.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file).writerows(load_workbook(sheet).active.values)
    both = frame().judge.with_labels(path, sheet.with_suffix(".csv"))
    assert counts(both) == {"random": 30, "eligible": 10}


@pytest.mark.parametrize("order", [1, -1])
def test_correcting_a_sheet_s_label_keeps_the_blind_one(sheet, path, order):
    row = number_in(Rater(judged(frame()), path, 10, rater="bo").label().items[0])
    edit(sheet, fill(lambda value: 2))
    correct(frame(), [path, sheet], row, 4)
    for corrections, label in [(False, 2), (True, 4)]:
        both = frame().judge.with_labels(*[path, sheet][::order], corrections=corrections)
        assert both["human__ann"][row] == label


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
@pytest.mark.parametrize(("above", "blank"), [(4, 0), (10, 0), (0, 150)])
def test_the_headings_may_stand_anywhere(sheet, suffix, above, blank):
    edit(sheet, fill())
    titles, *rows = load_workbook(sheet).active.values
    empty = [None] * len(titles)
    moved = pd.DataFrame(
        [["Mine", *empty[1:]], *[empty] * blank, *rows[:above], titles, *rows[above:]]
    )
    save = moved.to_csv if suffix == ".csv" else moved.to_excel
    save(sheet.with_suffix(suffix), header=False, index=False)
    check(sheet.with_suffix(suffix))


def test_two_columns_of_notes_are_both_kept(sheet):
    edit(sheet, lambda rows: [row | {"note": "Ours", "Note": "Mine"} for row in fill()(rows)])
    assert set(check(sheet)["human_note"].dropna()) == {"Ours\nMine"}
