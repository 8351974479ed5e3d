"""The first run: downloading, converting, being interrupted, and working offline afterwards."""

import json
import os
import shutil
import subprocess
import sys

import huggingface_hub
import pytest

from judgekit.errors import JudgeError
from judgekit.judges.default import embedded_judge
from judgekit.judges.embedded import convert, files

SMALL = "google/flan-t5-small"


@pytest.fixture
def models(tmp_path, monkeypatch, converted):
    monkeypatch.setenv("JUDGEKIT_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def folder(tmp_path, original):
    return shutil.copytree(original, tmp_path / "mine", copy_function=_link)


def _link(source, target):
    os.symlink(os.path.realpath(source), target)


def kept(models):
    return [path.name for path in models.iterdir() if path.is_dir()]


def python(code, **environment):
    code = f"from judgekit.judges.default import embedded_judge\n{code}"
    command = [sys.executable, "-c", code]
    return subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    )


def test_two_first_runs_download_once_keep_no_originals_and_then_work_offline(models, tmp_path):
    code = f"embedded_judge({SMALL!r}).prepare(True)\nimport sys\nassert 'torch' not in sys.modules"
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    runs = [python(code, **hub) for _ in range(2)]
    shown = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], shown
    assert sum("model.safetensors" in text and "100%" in text for text in shown) == 1
    assert len(kept(models)) == 1 and not list(tmp_path.rglob("*.safetensors"))

    offline = python(code, HF_HUB_OFFLINE="1", **hub)
    assert (offline.communicate()[1], offline.returncode) == ("", 0)


def test_an_interrupted_conversion_is_made_again(models, folder, converted, monkeypatch):
    def interrupted(source, target):
        (target / "model.bin").write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "convert", interrupted)
        embedded_judge(str(folder)).prepare(False)
    made = files.ModelFiles(str(folder)).converted(False)
    assert (made / "model.bin").read_bytes() == (converted / "model.bin").read_bytes()
    assert kept(models) == [made.name]


def test_identity_follows_content_and_conversion(tmp_path, original, monkeypatch):
    mine = tmp_path / "mine"
    mine.mkdir()
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(original / name, mine / name)
    (mine / "model.safetensors").write_bytes(b"one")
    first = embedded_judge(str(mine)).identity
    assert embedded_judge(str(shutil.copytree(mine, tmp_path / "copy"))).identity == first
    (mine / "model.safetensors").write_bytes(b"two")
    second = embedded_judge(str(mine)).identity
    monkeypatch.setattr(files, "CONVERSION", "int4")
    assert len({first, second, embedded_judge(str(mine)).identity}) == 3


def test_an_unpinned_model_stays_at_the_revision_first_seen(models, monkeypatch):
    monkeypatch.setattr(files, "REVISIONS", {})
    first = embedded_judge(SMALL).identity
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", None)
    assert embedded_judge(SMALL).identity == first
    assert len((models / "google--flan-t5-small.revision").read_text()) == 40


def test_a_first_run_with_no_network_says_what_to_do(models, tmp_path):
    code = f"embedded_judge({SMALL!r}).prepare(False)"
    run = python(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "hub"))
    assert "JudgeError: Cannot get the model" in (shown := run.communicate()[1])
    assert 'model="local:<folder>"' in shown


def test_a_wrong_source_names_its_fault(models, folder):
    for source in ("", "./no/such/folder", "flan"):
        with pytest.raises(ValueError, match="neither a folder nor"):
            embedded_judge(source)
    (folder / "model.safetensors").unlink()
    with pytest.raises(JudgeError, match="have no tensor"):
        embedded_judge(str(folder)).prepare(False)
    (folder / "config.json").unlink()
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(JudgeError, match="its type is 'gpt2'"):
        embedded_judge(str(folder)).prepare(False)
