import os
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.goldens import DATA


@pytest.fixture(scope="session")
def released_cache_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "replies.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.executescript((DATA / "cache.sql").read_text("utf-8"))
        db.execute("PRAGMA journal_mode = WAL")  # as it was, which a dump does not record
    return path


@pytest.fixture
def released_cache(released_cache_file, monkeypatch, tmp_path):
    """The reply cache as the released version left it. No host and no weights are in reach."""
    folder = Path(os.environ["JUDGEKIT_CACHE"])
    folder.mkdir(exist_ok=True)
    shutil.copy(released_cache_file, folder)

    def look_up(host, *args, _real=socket.getaddrinfo, **kwargs):
        assert host == "127.0.0.1", f"A stored reply was not found, and {host} was to be asked."
        return _real(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("JUDGEKIT_MODELS", str(tmp_path / "models"))
