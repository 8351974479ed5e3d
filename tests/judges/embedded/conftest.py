from pathlib import Path

import pytest

from judgekit.judges.embedded.files import REVISIONS, ModelFiles

SMALL = "google/flan-t5-small"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def converted():
    return ModelFiles(SMALL).converted(progress=False)


@pytest.fixture(scope="session")
def converted_chat():
    return ModelFiles(CHAT).converted(progress=False)


@pytest.fixture(scope="session")
def original():
    """The folder of the smallest model, as its makers published it."""
    from huggingface_hub import snapshot_download

    names = ["config.json", "tokenizer.json", "model.safetensors"]
    return Path(snapshot_download(SMALL, revision=REVISIONS[SMALL], allow_patterns=names))
