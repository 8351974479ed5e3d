"""`ddf.judge`, on Dask's threads and on a cluster of processes."""

import os
import signal
import subprocess
import sys
import warnings
from collections import Counter

import cloudpickle
import dask
import dask.dataframe as dd
import distributed
import openai
import pandas as pd
import pytest

import judgekit as jk
import judgekit.dask
from tests.support.judges import ASK, GPT, Recorder, by_number, number, rows, scores, until, verdict
from tests.support.server import Reply, Server

STEPS = jk.Criterion(ASK, steps="auto")


def split(df, parts=4):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(df, npartitions=parts)


def graph_bytes(ddf):
    return cloudpickle.dumps([ddf.expr, dict(ddf.optimize().__dask_graph__())])


def new_steps_each_time(request):
    asked = "steps" in request.schema["properties"]
    return {"steps": [f"Step of call {request.number}."]} if asked else by_number(request)


@pytest.mark.parametrize(
    "code",
    [
        "import judgekit; assert 'dask' not in sys.modules; import dask.dataframe as dd",
        "import dask.dataframe as dd, judgekit",
    ],
)
def test_the_accessor_is_there_in_either_order_of_imports(code):
    command = [sys.executable, "-W", "error", "-c", f"import sys; {code}; dd.DataFrame.judge.score"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda df: df.judge.score(ASK, model=GPT),
        lambda df: df.judge.score([ASK, jk.checks.contains("#1")], model=[GPT, "openai:gpt-6-sol"]),
        lambda df: df.judge.score(jk.Criterion(ASK, categories=["x", "y"]), model=GPT),
        lambda df: df.judge.score(ASK, model=jk.Cascade(GPT, "openai:gpt-6-sol")),
        lambda df: df.judge.pairwise("input", "output", model=GPT, input=False),
        lambda df: df.judge.score(ASK, model=GPT).judge.score("Is it kind?", model=GPT),
    ],
)
def test_it_is_lazy_and_gives_what_pandas_gives(server, call):
    df = rows(12).assign(n=range(12))
    ddf = split(df)
    lazy = call(ddf[ddf.n > 3])  # which leaves a partition empty
    assert server.count == 0
    computed = lazy.compute()
    pd.testing.assert_frame_equal(computed, call(df[df.n > 3]))
    pd.testing.assert_series_equal(lazy.dtypes, computed.dtypes)
    assert lazy.divisions == ddf.divisions


def test_only_the_partitions_asked_for_are_judged(server):
    split(rows(40)).judge.score(ASK, model=GPT, concurrency=1).tail()
    assert sorted(number(request.text) for request in server.requests) == list(range(30, 40))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "outputs"}, "Did you mean 'output'"),
        ({"name": "input"}, "overwrite"),
        ({"concurrency": 0}, "1 or more"),
        ({"model": "opnai:gpt-6-luna"}, "Did you mean"),
        ({"batch": True}, "needs no cluster"),
    ],
)
def test_bad_arguments_are_refused_before_any_compute(options, message):
    with pytest.raises(ValueError, match=message):
        split(rows(4)).judge.score(ASK, **{"model": GPT, **options})


def test_failures_are_summed_up_once(server):
    server.respond = lambda r: Reply(stop="refusal") if number(r.text) % 5 == 2 else None
    with pytest.warns(jk.JudgeWarning, match="8 of 40 rows have no verdict: 8 refused") as seen:
        split(rows(40)).judge.score(ASK, model=GPT).compute()
    assert len(seen) == 1


def test_concurrency_holds_over_more_partitions_and_threads_than_it_has(server):
    server.delay = 0.03
    with dask.config.set(num_workers=8):
        split(rows(48), 8).judge.score(ASK, model=GPT, concurrency=3).compute()
    assert server.peak <= 3


@pytest.mark.parametrize("cache", [True, False])
def test_max_cost_holds_for_the_whole_job_however_often_it_is_computed(server, cache):
    def respond(request):
        room = request.body["max_completion_tokens"]
        return Reply("long" * (min(room, 5000) - 1), stop="length" if room < 5000 else None)

    server.respond, model = respond, jk.Model(GPT, price=(0, 0.5))
    lazy = split(rows(200)).judge.score(ASK, model=model, max_cost=0.08, cache=cache)
    for part in [*range(4)] * 2:
        with pytest.raises(jk.CostLimitError, match="share of max_cost=0.08"):
            lazy.partitions[part].compute()
    spent = sum(request.usage["completion_tokens"] for request in server.requests) * 0.5 / 1e6
    assert 0.06 < spent <= 0.08


def test_a_refresh_is_paid_for_once(server):
    rows(8).judge.score(ASK, model=GPT)
    lazy = split(rows(8)).judge.score(ASK, model=GPT, cache="refresh")
    pd.testing.assert_frame_equal(lazy.compute(), lazy.compute())
    assert server.count == 16


@pytest.mark.parametrize(
    "cell", [["one", "two"], ["it's"], [{"role": "user", "content": "Hi"}], {"city": "Paris"}]
)
def test_lists_and_transcripts_are_judged_as_in_pandas_or_refused(cell):
    df, judge, plain = rows(2).assign(context=[cell, None]), Recorder("3"), Recorder("3")
    with pytest.raises(ValueError, match="'context'.*convert-string"):
        dd.from_pandas(df).judge.score(ASK, model=judge).compute()
    split(df).judge.score(ASK, model=judge).compute()
    df.judge.score(ASK, model=plain)
    assert sorted(judge.prompts) == sorted(plain.prompts)


def test_text_that_only_looks_like_a_list_can_be_judged():
    ddf = dd.from_pandas(rows(2).assign(output=["['a']", '["a"]']).astype(object))
    scored = ddf.astype({"output": object}).judge.score(ASK, model=lambda prompt: verdict(2))
    assert scored.score.compute().tolist() == [2, 2]


def test_the_scheduler_of_bare_processes_is_refused():
    with pytest.raises(jk.JudgeError, match="distributed.Client"):
        split(rows(2), 1).judge.score(ASK, model=GPT).compute(scheduler="processes", num_workers=1)


class TestOnACluster:
    @pytest.fixture(scope="class")
    @classmethod
    def running(cls, tmp_path_factory):
        settings = {
            "distributed.scheduler.locks.lease-timeout": "8s",
            "distributed.scheduler.locks.lease-validation-interval": "1s",
        }
        with Server() as server, dask.config.set(settings):
            env = server.env | {"JUDGEKIT_CACHE": str(tmp_path_factory.mktemp("workers"))}
            with distributed.LocalCluster(
                n_workers=2,
                threads_per_worker=2,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                env=env,
            ) as cluster:
                yield cluster, server

    @pytest.fixture
    def client(self, running):
        with distributed.Client(running[0]) as client:
            client.wait_for_workers(2)
            yield client

    def test_workers_use_their_own_key(self, running, client):
        server = running[1]
        server.respond = by_number
        lazy = split(rows(20)).judge.score(ASK, model=jk.Model(GPT, timeout=60))
        assert "OPENAI_API_KEY" not in os.environ
        assert lazy.score.compute().tolist() == scores(20)

    def test_no_secret_is_in_the_graph(self, client):
        with Server(by_number, key="sk-handed-over-0123456789") as server:
            headers, closed_over = {"x-api-token": "header-secret"}, "function-secret"
            hosted = jk.Model(
                GPT, base_url=server.openai_url, api_key=server.key, extra_headers=headers
            )
            cheap = lambda prompt: closed_over and "Score: 1"  # noqa: E731
            lazy = split(rows(20)).judge.score(ASK, model=jk.Cascade(cheap, hosted))
            assert ASK.encode() in (graph := graph_bytes(lazy))
            for secret in (server.key, "header-secret", closed_over):
                assert secret.encode() not in graph
            assert lazy.score.compute().tolist() == scores(20)
            assert server.requests[0].headers["x-api-token"] == "header-secret"

    def test_a_client_of_the_sdk_is_refused_with_the_fix(self, running, client):
        sdk = openai.OpenAI(base_url=running[1].openai_url, api_key="unused")
        with pytest.raises(ValueError, match="base_url=, api_key="):
            split(rows(2)).judge.score(ASK, model=jk.Model(GPT, client=sdk))

    def test_a_model_from_before_the_client_is_refused_with_the_fix(self, running):
        lazy = split(rows(2)).judge.score(ASK, model=lambda prompt: "3")
        with distributed.Client(running[0]), pytest.raises(jk.JudgeError, match="Client first"):
            lazy.compute()

    def test_steps_are_written_once_even_with_no_cache(self, running, client):
        server = running[1]
        server.respond, before = new_steps_each_time, server.count
        lazy = split(rows(24), 6).judge.score(STEPS, model=GPT, cache=False)
        scored = lazy.compute()
        assert scored.score.tolist() == scores(24)
        assert len(scored.score_spec.cat.categories) == 1
        assert not lazy.score_spec.cat.known
        assert server.count - before == 25

    def test_the_client_gets_one_summary(self, running, client):
        running[1].respond = lambda r: Reply(status=400) if number(r.text) % 4 == 1 else None
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            split(rows(40)).judge.score("Is it brief?", model=GPT).compute()
            until(lambda: any(w.category is jk.JudgeWarning for w in seen))
        (message,) = [str(w.message) for w in seen if w.category is jk.JudgeWarning]
        assert message.startswith("10 of 40 rows have no verdict: 10 error")

    def test_a_killed_worker_repeats_only_its_calls_in_flight(self, running, client):
        with Server(new_steps_each_time, delay=0.02) as server:
            model = jk.Model(GPT, base_url=server.openai_url, api_key=server.key)
            lazy = split(rows(400), 10).judge.score(STEPS, model=model, concurrency=3)
            pids, future = client.run(os.getpid), client.compute(lazy)
            until(lambda: server.count > 130)
            busy = next(worker for worker, tasks in client.processing().items() if tasks)
            os.kill(pids[busy], signal.SIGKILL)
            assert server.count < 400
            scored = future.result()
        assert scored.score_reason.tolist() == [f"row {i}" for i in range(400)]
        assert scored.score_spec.nunique() == 1
        assert server.peak <= 3
        assert sum(n - 1 for n in Counter(r.text for r in server.requests).values()) <= 2
