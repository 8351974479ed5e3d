import pytest

from judgekit.run import sender


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(sender, "LONGEST_PAUSE", 0.05)
