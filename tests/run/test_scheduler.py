"""How many calls are in flight, against providers on a simulated clock."""

import pytest

from judgekit.judges.base import MAX_IN_FLIGHT
from judgekit.judges.model import as_judge
from tests.run.simulated import Provider
from tests.support.judges import CLAUDE, GPT


@pytest.fixture(autouse=True)
def short_pauses():
    """The real pauses, which take no time on this clock."""


def test_it_climbs_to_the_ceiling_within_a_few_round_trips():
    run = Provider(latency=1).run(1000)
    assert run.peak == MAX_IN_FLIGHT
    assert run.seconds < 10


def test_concurrency_is_a_ceiling():
    assert Provider().run(200, concurrency=7).peak == 7


@pytest.mark.parametrize(("wall", "rows"), [(64, 5000), (8, 1000), (2, 300)])
def test_it_keeps_to_a_wall_with_few_429s(wall, rows):
    run = Provider(max_in_flight=wall).run(rows)
    assert run.events["judged"] == rows
    assert rows * run.latency / wall / run.seconds > 0.9
    assert run.refused < 0.05


def test_it_follows_a_wall_that_moves():
    assert Provider(max_in_flight=64, later=(5, 8)).run(2000).refused < 0.06
    assert Provider(max_in_flight=8, later=(5, 64)).run(2000).peak == 64


@pytest.mark.parametrize(("slots", "latency"), [(1, 2), (1, 30), (4, 10)])
def test_a_server_that_queues_is_kept_busy_without_timeouts(slots, latency):
    run = Provider(slots=slots, latency=latency, spread=0.2).run(300)
    assert run.events == {"sent": 300, "judged": 300}
    assert 300 * latency / slots / run.seconds > 0.9


@pytest.mark.parametrize("latency", [60, 100])
def test_a_slow_model_is_not_taken_for_a_queue(latency):
    assert Provider(latency=latency, spread=0.2).run(500).peak > 64


@pytest.mark.parametrize(("refills", "use"), [(True, 0.9), (False, 0.75)])
def test_a_rate_limit_is_used_and_seldom_passed(refills, use):
    run = Provider(rate=(500, 60), refills=refills, latency=2, spread=0.4).run(3000)
    assert run.events["judged"] == 3000
    assert 300 / run.seconds > use  # 500 calls at once, and 2,500 in five minutes
    assert run.refused < 0.05


@pytest.mark.parametrize("refills", [True, False])
def test_no_row_fails_for_losing_its_turn_under_a_tiny_rate_limit(refills):
    assert Provider(rate=(3, 60), refills=refills, latency=2).run(40).events["judged"] == 40


def test_429s_for_no_reason_lose_no_row():
    assert Provider(noise=0.2).run(500).events["judged"] == 500


@pytest.mark.parametrize(
    ("model", "header"),
    [(GPT, "x-ratelimit-{}-tokens"), (CLAUDE, "anthropic-ratelimit-input-tokens-{}")],
)
def test_headers_tell_a_spent_rate_limit_from_a_wall(model, header):
    def kind(left):
        headers = {header.format("limit"): "1000", header.format("remaining"): left}
        return as_judge(model).fault(429, {}, headers).kind

    assert (kind("10"), kind("900")) == ("exhausted", "throttled")
