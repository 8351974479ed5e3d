"""A judge is what can change a verdict."""

import pandas as pd
import pytest

from tests.support.rated_frames import with_spec

ROWS = pd.DataFrame({"score": [1, 2, 3]})


def pooled(*runs):
    return pd.concat(with_spec(ROWS, **run) for run in runs).judge.estimate()


@pytest.mark.parametrize(
    "runs",
    [
        [{}, {"endpoint": "x"}],
        [{"all_options": "limit 9"}, {"options": "limit 5"}, {"all_options": "limit 5"}],
    ],
)
def test_a_released_spec_matches_any_endpoint_and_token_limits_tell_nothing_apart(runs):
    assert pooled(*runs).n == pooled(*reversed(runs)).n == 3 * len(runs)


def test_a_released_spec_does_not_join_two_endpoints():
    with pytest.raises(ValueError, match="2 judges.*function x.*function y"):
        pooled({}, {"endpoint": "x"}, {"endpoint": "y"})
