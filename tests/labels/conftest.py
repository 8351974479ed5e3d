import warnings

import pytest

from judgekit import JudgeWarning


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labels.jsonl"


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings(action="error", category=JudgeWarning):
        yield
