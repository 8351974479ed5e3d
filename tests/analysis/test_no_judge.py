"""`agreement` among raters, with no verdicts."""

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import judgekit as jk
from tests.support.rated_frames import estimates, rated
from tests.widgets.asking import selected

PEOPLE = ["ann", "bo", "cy"]


def test_alpha_matches_the_oracle_with_labels_missing():
    df = rated(names=PEOPLE).mask(np.random.default_rng(0).random((200, 3)) < 0.3)
    result = df.judge.agreement(human=PEOPLE)
    for measure, level in (("alpha", "interval"), ("alpha_ordinal", "ordinal")):
        expected = krippendorff.alpha(df.T.to_numpy(), level_of_measurement=level)
        assert estimates(result)[measure] == pytest.approx(expected)
    assert result.n == (df.count(axis=1) > 1).sum() and "<img" in result.to_html()
    assert result.disagreements.equals(df[df.nunique(axis=1) > 1])
    assert selected(result.explore()) == result.rows.index.tolist()


def test_two_raters_get_cohens_kappa_also_at_a_threshold():
    df = rated(names=PEOPLE[:2])
    found = estimates(jk.agreement(df, human=PEOPLE[:2], threshold=0.75))
    assert found["kappa"] == pytest.approx(cohen_kappa_score(df.ann >= 4, df.bo >= 4))
    assert found["exact"] == pytest.approx(((df.ann >= 4) == (df.bo >= 4)).mean())


def test_the_raters_of_with_labels_are_found_and_the_odd_one_stands_out():
    table = rated(noise=0.1, names=PEOPLE).reset_index(names="id")
    table["cy"] = table.cy.to_numpy()[::-1]
    both = table[["id"]].assign(half=table.id % 2).judge.with_labels(table, on="id", value=PEOPLE)
    result = both.judge.agreement()
    assert result.verdict == "poor" and result.raters.estimate.idxmin() == "cy"
    pair = both.judge.agreement(human=["human__ann", "human__bo"], by="half")
    assert set(pair.verdicts.values()) <= {"good", "acceptable"} and pair.n == 200


def test_raters_who_share_no_row_cannot_be_compared():
    df = rated(4, names=PEOPLE[:2]).where(np.array([[1, 0], [0, 1]] * 2, bool))
    with pytest.raises(ValueError, match="0 of 4 rows have labels from two or more"):
        jk.agreement(df, human=PEOPLE[:2])
