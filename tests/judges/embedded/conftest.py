from pathlib import Path

import pytest

from judgekit.judges.embedded.files import REVISIONS, SETTINGS, ModelFiles

SMALL = "google/flan-t5-small"


@pytest.fixture(scope="session")
def converted():
    return ModelFiles(SMALL).converted(progress=False)


@pytest.fixture(scope="session")
def original():
    """The folder of the smallest model, as its makers published it."""
    from huggingface_hub import snapshot_download

    names = [*SETTINGS, "model.safetensors"]
    return Path(snapshot_download(SMALL, revision=REVISIONS[SMALL], allow_patterns=names))
