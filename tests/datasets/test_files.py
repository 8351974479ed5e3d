"""Downloads, against a server on loopback, and the mirror."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import judgekit as jk
from judgekit.datasets import files

NAME = "owner/repo/0123abc/runs/gpt-4o-airline.json"
TRAJECTORY = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Héllo"}]
RUN = {"task_id": 0, "trial": 0, "reward": 1.0, "info": {"actions": "secret"}, "traj": TRAJECTORY}
BODY = json.dumps([RUN], ensure_ascii=False).encode()


@pytest.fixture
def upstream(monkeypatch, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.paths, server.status, server.body = [], 200, BODY
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    (tmp_path / "registry.txt").write_text(f"{NAME} {hashlib.sha256(BODY).hexdigest()}\n")
    monkeypatch.setattr(files, "REGISTRY", tmp_path / "registry.txt")
    monkeypatch.setattr(files, "URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.delenv("JUDGEKIT_DATA_MIRROR", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(upstream):
    for _ in range(2):
        df = jk.datasets.load("tau_bench")
        assert df.loc[0].tolist() == [0, 0, "Héllo", TRAJECTORY, 1]
    assert upstream.paths == [f"/{NAME}"]


def test_a_changed_download_is_refused_and_not_kept(upstream):
    upstream.body = BODY.replace(b"1.0", b"0.0")
    with pytest.raises(ValueError, match="does not match the known hash"):
        jk.datasets.load("tau_bench")
    upstream.body = BODY
    assert jk.datasets.load("tau_bench")["reward"].tolist() == [1]


def test_a_damaged_copy_is_downloaded_again(upstream):
    files.fetch("gpt-4o-airline.json").write_bytes(BODY[:20])
    assert len(jk.datasets.load("tau_bench")) == 1
    assert len(upstream.paths) == 2


def test_a_failed_download_names_the_way_round(upstream):
    upstream.status = 503
    with pytest.raises(OSError, match=r"(?s)Could not download.*503.*JUDGEKIT_DATA_MIRROR"):
        jk.datasets.load("tau_bench")


def test_a_mirror_is_checked_and_never_written(upstream, monkeypatch, tmp_path):
    path = tmp_path / "mirror" / NAME
    monkeypatch.setenv("JUDGEKIT_DATA_MIRROR", str(tmp_path / "mirror"))
    with pytest.raises(FileNotFoundError, match="mirror has no file"):
        jk.datasets.load("tau_bench")
    assert not (tmp_path / "mirror").exists()

    path.parent.mkdir(parents=True)
    path.write_bytes(b"[]")
    with pytest.raises(ValueError, match="differs from the published file"):
        jk.datasets.load("tau_bench")
    assert path.read_bytes() == b"[]"

    path.write_bytes(BODY)
    assert len(jk.datasets.load(" Tau-Bench ")) == 1
    assert upstream.paths == []


def test_the_list_gives_credit_and_licence_without_fetching(upstream):
    sets = jk.datasets.list()
    assert sets.loc["pandalm", ["licence", "labels"]].tolist() == ["Apache-2.0", "people"]
    assert sets.loc["support_answers", "labels"] == "model-labelled"
    assert "Chhun" in sets.loc["hanna", "credit"]
    assert upstream.paths == []


def test_an_unknown_name_gets_the_names():
    with pytest.raises(ValueError, match="No data set 'hana'.*'hanna'"):
        jk.datasets.load("hana")
