"""See and clear the replies that judgekit keeps, so that no call is paid for twice."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from judgekit.run.store import Store


@dataclass(frozen=True)
class CacheInfo:
    path: Path
    replies: int
    bytes: int

    def __repr__(self) -> str:
        return f"{self.replies:,} replies, {self.bytes / 1e6:,.1f} MB, in {self.path}"


def info() -> CacheInfo:
    """Where is the reply cache, and how large is it?"""
    with closing(Store()) as store:
        (replies,) = store.db.execute("SELECT count(*) FROM replies").fetchone()
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return CacheInfo(store.path, replies, store.db.execute(query).fetchone()[0])


def clear() -> None:
    """Delete every stored reply and agent output. Rubrics and open batches are kept."""
    with closing(Store()) as store:
        store.db.executescript("DELETE FROM replies; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def forget_batches() -> None:
    """Give up on every open batch, so that its rows can be sent again. It may still be billed."""
    with closing(Store()) as store:
        store.db.execute("DELETE FROM batched")
