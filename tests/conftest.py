import pytest

from judgekit.run import limit, sender


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(limit, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(limit, "LONGEST_PAUSE", 0.05)
    monkeypatch.setattr(sender, "LONGEST_OUTAGE", 3)
