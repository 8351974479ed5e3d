"""A short run of some simulations. `python -m benchmarks.coverage` runs them all in full."""

import pytest

from benchmarks import coverage_decisions
from benchmarks.coverage import simulate
from benchmarks.coverage_calibration import CASES

CHOSEN = [
    "agreement, 1-5, near-perfect judge, n = 30",
    "agreement, pass rate .95, judge .99/.99, n = 30",
    "agreement, clusters of 5, n = 50",
    "ceiling, fair raters, n = 30",
    "confidence, fair judge, n = 30",
    "alt_test, fair, n = 30",
    "position_bias, clusters of 5, n = 50",
    "verbosity_bias, fair, n = 30",
    "self_preference, near-perfect judge, n = 50",
]


@pytest.mark.parametrize("name", CHOSEN)
def test_intervals_hold_the_truth(name):
    (case,) = (case for case in CASES if case.name == f"covers: {name}")
    assert (simulate(case, 30).figure >= 0.85).all()


def test_a_pass_rate_corrected_on_other_rows_holds_the_truth():
    name = "covers: calibration= (n=15, rate=0.8, judge=fair, rows=2000)"
    (case,) = (case for case in coverage_decisions.CASES if case.name == name)
    assert (simulate(case, 300).figure >= 0.93).all()


@pytest.mark.parametrize("labels", [(3, 75), (20, 400)])
def test_a_stratum_with_few_labels_keeps_its_uncertainty_beside_a_full_one(labels):
    name = f"covers: lopsided (labels={labels})"
    (case,) = (case for case in coverage_decisions.CASES if case.name == name)
    assert (simulate(case, 1000).figure >= 0.93).all()
