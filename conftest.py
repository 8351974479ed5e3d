import os
import signal
from pathlib import Path

import pytest

from judgekit.judges.providers import PROVIDERS

pytest_plugins = ["tests.support.server"]
os.environ.setdefault("MPLBACKEND", "Agg")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the user's keys, servers, default judge or reply cache."""
    named = {name for p in PROVIDERS.values() for name in (*p.key_variables, *p.url_variables)}
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AWS_")) or name in {*named, "JUDGEKIT_MODEL"}:
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("JUDGEKIT_CACHE", str(tmp_path / "cache"))
    # Nor does one fetch the 6 GB of the real general judge.
    small = "HuggingFaceTB/SmolLM2-135M-Instruct"
    monkeypatch.setattr("judgekit.judges.default.GENERAL", small)


@pytest.fixture
def mirror():
    """The folder of public data sets. A test that needs them skips without it."""
    if not os.environ.get("JUDGEKIT_DATA_MIRROR"):
        pytest.skip("JUDGEKIT_DATA_MIRROR is not set, so the public data sets are not at hand")
    return Path(os.environ["JUDGEKIT_DATA_MIRROR"])
