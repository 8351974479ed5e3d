"""Where a model comes from, and the converted copy that is kept of it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from functools import lru_cache, partial
from pathlib import Path

import platformdirs

from judgekit.errors import JudgeError

CONVERSION = "int8-v1"  # changes with anything in `convert` that changes a model's numbers
SETTINGS = ("config.json", "tokenizer.json")
# Pinned, so that everyone gets the measured weights, and a plan needs no network.
REVISIONS = {
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/flan-t5-large": "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def models_folder() -> Path:
    """Apart from the reply cache, so that moving or clearing that costs no download."""
    chosen = os.environ.get("JUDGEKIT_MODELS")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("judgekit-models")


class ModelFiles:
    """A model in a folder or on the Hugging Face Hub. Nothing is read until it is needed."""

    def __init__(self, source: str) -> None:
        path = Path(source).expanduser()
        self.source = source
        self._folder = path.resolve() if source and path.is_dir() else None
        if not (self._folder or _HUB_ID.fullmatch(source)):
            raise ValueError(
                f"{source!r} is neither a folder nor a model's id on the Hugging Face Hub, "
                'as in "local:google/flan-t5-large".'
            )
        self._name = "folder" if self._folder else source.replace("/", "--")

    def version(self) -> str:
        """Names the weights and their conversion."""
        try:
            return f"{self._name}-{self._revision()}-{CONVERSION}"
        except Exception as error:
            raise self._fault(error) from error

    def converted(self, progress: bool) -> Path:
        """The folder of the converted model, which the first call makes."""
        target = models_folder() / self.version()
        try:
            if not target.exists():
                self._make(target, progress)
        except Exception as error:  # the hub's client, its HTTP library and three file formats
            raise self._fault(error) from error
        return target

    def _fault(self, error: Exception) -> JudgeError:
        return JudgeError(
            f"Cannot get the model {self.source!r} ready: {str(error).rstrip('.')}.\n"
            "The embedded judge runs Flan-T5 models in safetensors, from the Hugging Face Hub "
            '(which the first run must reach) or from model="local:<folder>". '
            f"It keeps them in {models_folder()}; JUDGEKIT_MODELS names another folder."
        )

    def _revision(self) -> str:
        if self._folder:
            check_family(self._folder / "config.json")
            paths = [self._folder / name for name in SETTINGS]
            paths += sorted(self._folder.glob("*.safetensors"))
            hashes = (_hash(p, p.stat().st_mtime_ns, p.stat().st_ctime_ns) for p in paths)
            return hashlib.sha256(b"".join(hashes)).hexdigest()[:40]
        if self.source in REVISIONS:
            return REVISIONS[self.source]
        # Any other model stays at the revision first seen, so that it too works offline.
        record = models_folder() / f"{self._name}.revision"
        if not record.exists():
            from huggingface_hub import get_hf_file_metadata, hf_hub_url

            commit = get_hf_file_metadata(hf_hub_url(self.source, "config.json")).commit_hash
            record.parent.mkdir(parents=True, exist_ok=True)
            draft = record.with_suffix(f".{os.getpid()}")
            draft.write_text(str(commit))
            draft.replace(record)
        return record.read_text()

    def _make(self, target: Path, progress: bool) -> None:
        from filelock import FileLock

        from judgekit.judges.embedded.convert import convert

        target.parent.mkdir(parents=True, exist_ok=True)
        work = target.with_name(f"{target.name}.partial")
        with FileLock(f"{target}.lock"):
            if target.exists():  # another process made it while this one waited
                return
            shutil.rmtree(work / "converted", ignore_errors=True)
            (work / "converted").mkdir(parents=True)
            convert(self._folder or self._download(work, progress), work / "converted")
            (work / "converted").rename(target)  # it appears whole or not at all
            shutil.rmtree(work)

    def _download(self, work: Path, progress: bool) -> Path:
        """The original files: from the hub's own cache if they are there, else put in `work`."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError
        from tqdm.auto import tqdm

        revision = self._revision()
        names = (*SETTINGS, "model.safetensors")
        cached = [try_to_load_from_cache(self.source, name, revision=revision) for name in names]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        for leftover in work.rglob("*.incomplete"):  # of a process that was killed
            leftover.unlink()

        def fetch(name: str) -> Path:
            bar = partial(tqdm, disable=not (progress and name.endswith(".safetensors")))
            options: dict = {"revision": revision, "local_dir": work, "tqdm_class": bar}
            return Path(hf_hub_download(self.source, name, **options))

        check_family(fetch("config.json"))  # before gigabytes are fetched in vain
        fetch("tokenizer.json")
        try:
            fetch("model.safetensors")
        except EntryNotFoundError:
            index = json.loads(fetch("model.safetensors.index.json").read_bytes())
            for shard in sorted(set(index["weight_map"].values())):
                fetch(shard)
        return work


def check_family(config: Path) -> None:
    values = json.loads(config.read_bytes())
    if (values.get("model_type"), values.get("feed_forward_proj")) != ("t5", "gated-gelu"):
        raise ValueError("it is not a model of the Flan-T5 family")


@lru_cache(maxsize=64)
def _hash(path: Path, *stamp: int) -> bytes:
    """A file's hash, worked out again only when its `stamp` has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
