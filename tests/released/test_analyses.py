"""Each analysis gives the figures that the released version gave, where those were right."""

import pytest

from tests.released.cases.analyses import figures
from tests.released.goldens import assert_holds, golden


@pytest.mark.parametrize("analysis", golden("figures"))
def test_the_released_figures_hold(analysis):
    assert_holds(figures(analysis), golden("figures")[analysis])
