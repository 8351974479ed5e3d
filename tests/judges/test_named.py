"""The providers by name, each through the real SDK against a loopback server with its quirks."""

import sys

import pytest

import judgekit as jk
from judgekit.judges.providers import PROVIDERS
from judgekit.run import loop
from tests.support.judges import ASK, by_number, rows, scores, verdict
from tests.support.server import Reply, Server

# The model, the start of its variables' names, and USD per million tokens in and out.
NAMED = {
    "gemini:gemini-2.5-flash": ("GEMINI", 0.3, 2.5),
    "openrouter:openai/gpt-6-luna": ("OPENROUTER", 0.1, 0.5),
    "deepseek:deepseek-v3.2": ("DEEPSEEK", None, None),  # its price goes by the hour
    "groq:openai/gpt-oss-20b": ("GROQ", 0.17, 0.36),
    "mistral:mistral-nemo": ("MISTRAL", 0.15, 0.15),
    "xai:grok-code-fast-1": ("XAI", None, None),
    "together:zai-org/GLM-5.3": ("TOGETHER", None, None),
    "azure:gpt-6-luna": ("AZURE_OPENAI", 0.1, 0.5),
    "ollama:qwen3:8b": ("OLLAMA", 0, 0),
    "vllm:Qwen/Qwen3-8B": ("VLLM", 0, 0),
    "lmstudio:qwen3": ("LMSTUDIO", 0, 0),
    "llamacpp:any": ("LLAMACPP", 0, 0),
}
BEDROCK, VERTEX = "bedrock:global.anthropic.claude-haiku-5-5", "vertex:claude-haiku-5-5"


@pytest.fixture
def host(monkeypatch):
    """A server that every provider's variables point at. Each key variable holds its own name."""
    with Server(local=True, key="", respond=by_number) as server:
        for provider in PROVIDERS.values():
            url = server.url if provider.path or provider.api == "messages" else server.openai_url
            monkeypatch.setenv(provider.url_variables[-1], url)
            for variable in provider.key_variables:
                monkeypatch.setenv(variable, f"secret-{variable}")
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(name, f"secret-{name}")
        for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
            monkeypatch.setenv(name, "x-gateway: secret-gateway")
        monkeypatch.setenv("AWS_REGION", "eu-west-1")
        monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")
        monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "project")
        yield server


def secrets(request):
    return [value for value in request.headers.values() if "secret" in value]


def form(request):
    return request.body.get("response_format", {}).get("type")


@pytest.mark.parametrize("name", NAMED)
def test_a_name_is_enough_and_sends_only_its_own_key(host, monkeypatch, name):
    prefix, sent, made = NAMED[name]
    monkeypatch.setenv("JUDGEKIT_MODEL", name)
    scored = rows(1).judge.score(ASK)
    (request,) = host.requests
    assert (scored.score[0], request.body["model"]) == (1, name.partition(":")[2])
    assert secrets(request) == [f"Bearer secret-{prefix}_API_KEY"]
    usage = request.usage
    if sent is None:
        assert 0 < scored.score_cost[0] < 0.01
    else:
        cost = (usage["prompt_tokens"] * sent + usage["completion_tokens"] * made) / 1e6
        assert scored.score_cost[0] == pytest.approx(cost)
    with pytest.raises(ValueError, match="no batch API"):
        rows(1).judge.score(ASK, batch=True)


@pytest.mark.parametrize("name", [*NAMED, BEDROCK])
def test_a_key_in_the_environment_goes_to_no_other_server(host, name):
    with Server(local=True, key="") as other:
        url = other.url if name == BEDROCK else other.openai_url
        rows(1).judge.score(ASK, model=jk.Model(name, base_url=url))
    assert secrets(other.requests[0]) == []


@pytest.mark.parametrize("name", NAMED)
def test_without_its_own_key_a_service_is_not_called_and_a_local_server_is(host, monkeypatch, name):
    prefix, price, _ = NAMED[name]
    monkeypatch.delenv(f"{prefix}_API_KEY")
    monkeypatch.delenv("GOOGLE_API_KEY")
    if price == 0:
        rows(1).judge.score(ASK, model=name)
        assert secrets(host.requests[0]) == []
    else:
        with pytest.raises(jk.JudgeError, match=f"No key.*{prefix}_API_KEY"):
            rows(1).judge.score(ASK, model=name)
        assert host.count == 0


@pytest.mark.parametrize(
    ("prefix", "environment", "url"),
    [
        ("gemini", {}, "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("openrouter", {}, "https://openrouter.ai/api/v1"),
        ("deepseek", {}, "https://api.deepseek.com"),
        ("groq", {}, "https://api.groq.com/openai/v1"),
        ("mistral", {}, "https://api.mistral.ai/v1"),
        ("xai", {}, "https://api.x.ai/v1"),
        ("together", {}, "https://api.together.xyz/v1"),
        ("ollama", {}, "http://localhost:11434/v1"),
        ("ollama", {"OLLAMA_HOST": "gpu-box"}, "http://gpu-box:11434/v1"),
        ("ollama", {"OLLAMA_HOST": " 0.0.0.0:9000/ "}, "http://0.0.0.0:9000/v1"),
        ("vllm", {}, "http://localhost:8000/v1"),
        ("lmstudio", {}, "http://localhost:1234/v1"),
        ("llamacpp", {}, "http://localhost:8080/v1"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://r.example/"}, "https://r.example/openai/v1"),
        ("bedrock", {"AWS_REGION": "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        (
            "vertex",
            {"CLOUD_ML_REGION": "us-east5"},
            "https://us-east5-aiplatform.googleapis.com/v1",
        ),
    ],
)
def test_the_clients_url_is_the_providers(monkeypatch, prefix, environment, url):
    """It reads the client's setting, and sends nothing."""
    for name, value in (environment | {"OPENAI_BASE_URL": "https://proxy.example"}).items():
        monkeypatch.setenv(name, value)
    judge = jk.Model(f"{prefix}:model", api_key="fake").judge()
    judge.prepare(progress=False)
    found = str(judge.connection.client.base_url)
    loop.wait(judge.close())
    assert found.rstrip("/") == url


def test_a_name_finds_the_replies_stored_under_its_url(host):
    for name in ("gemini:x", "openrouter:y", "deepseek:z", "ollama:w"):
        by_url = jk.Model(f"openai:{name[-1]}", base_url=host.openai_url)
        first, second = (rows(1).judge.score(ASK, model=model) for model in (by_url, name))
        assert first.score_time.equals(second.score_time)
    assert host.count == 4


def test_gemini_has_errors_in_lists_and_takes_googles_key(host, monkeypatch):
    def error(status, message, **details):
        body = [{"error": {"code": status, "message": message, "details": [details]}}]
        return Reply(status=status, body=body)

    monkeypatch.delenv("GEMINI_API_KEY")
    host.script(error(429, "Quota exceeded.", quotaId="RequestsPerMinute", retryDelay="0.4s"))
    assert rows(1).judge.score(ASK, model="gemini:a").score[0] == 1
    assert host.requests[1].time - host.requests[0].time >= 0.4
    assert secrets(host.requests[0]) == ["Bearer secret-GOOGLE_API_KEY"]
    host.script(error(400, "Invalid value at 'generation_config.response_schema.enum[0]'"))
    assert rows(1).judge.score(ASK, model="gemini:b").score[0] == 1
    host.respond = error(400, "API key not valid.", reason="API_KEY_INVALID")
    with pytest.raises(jk.JudgeError, match=r"400: API key not valid.\n.*GEMINI_API_KEY"):
        rows(1).judge.score(ASK, model="gemini:c")


def test_openrouter_keeps_to_hosts_that_take_the_schema_while_there_is_one(host):
    none = Reply(status=404, message="No endpoints found that can handle the requested parameters.")
    host.respond = lambda request: none if form(request) == "json_schema" else None
    model = jk.Model("openrouter:a/b", provider={"sort": "price"})
    assert rows(1).judge.score(ASK, model=model).score_status[0] == "ok"
    assert list(map(form, host.requests)) == ["json_schema", "json_object"]
    assert host.requests[1].body["provider"] == {"require_parameters": True, "sort": "price"}


def test_deepseek_is_never_sent_a_schema(host):
    assert rows(1).judge.score(ASK, model="deepseek:deepseek-chat").score[0] == 1
    assert list(map(form, host.requests)) == ["json_object"]


def test_a_reply_that_groq_finds_invalid_is_asked_for_again_with_the_schema(host):
    message = "Generated JSON does not match the expected json_schema."
    host.script(Reply(status=400, type="json_validate_failed", message=message))
    assert rows(1).judge.score(ASK, model="groq:a").score[0] == 1
    assert list(map(form, host.requests)) == ["json_schema"] * 2


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
def test_mistrals_model_length_is_truncated(host):
    host.respond = Reply(verdict(1), stop="model_length")
    assert rows(1).judge.score(ASK, model="mistral:a").score_status[0] == "truncated"


def test_an_azure_deployment_is_priced_as_the_model_that_answers(host, monkeypatch):
    choices = [{"message": {"content": verdict(4)}, "finish_reason": "stop"}]
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    host.respond = Reply(body={"model": "gpt-6-luna", "choices": choices, "usage": usage})
    assert rows(1).judge.score(ASK, model="azure:judge").score_cost[0] == pytest.approx(0.00015)
    (request,) = host.requests
    assert request.path == "/openai/v1/chat/completions"
    assert (request.body["max_completion_tokens"], "max_tokens" in request.body) == (8192, False)
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    with pytest.raises(ValueError, match="AZURE_OPENAI_ENDPOINT"):
        rows(1).judge.score(ASK, model="azure:judge")


def test_bedrock_takes_its_token_and_does_without_a_schema(host):
    extra = {"message": "output_config.format: Extra inputs are not permitted"}
    host.respond = lambda r: Reply(status=400, body=extra) if r.schema else by_number(r)
    scored = rows(5).judge.score(ASK, model=BEDROCK, concurrency=1)
    assert (scored.score.tolist(), host.count) == (scores(5), 6)
    assert 0 < scored.score_cost[0] < 0.001
    assert host.requests[0].path == "/model/global.anthropic.claude-haiku-5-5/invoke"
    assert secrets(host.requests[0]) == ["Bearer secret-AWS_BEARER_TOKEN_BEDROCK"]


def test_vertex_takes_an_access_token(host):
    scored = rows(1).judge.score(ASK, model=jk.Model(VERTEX, api_key="secret-token"))
    assert (scored.score[0], 0 < scored.score_cost[0] < 0.001) == (1, True)
    assert host.requests[0].path.startswith("/projects/project/locations/europe-west1/")
    assert secrets(host.requests[0]) == ["Bearer secret-token"]


@pytest.mark.parametrize("name", [BEDROCK, VERTEX])
def test_a_cloud_without_its_library_says_what_to_install(host, monkeypatch, name):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    for module in ("boto3", "botocore", "botocore.auth", "google", "google.auth"):
        monkeypatch.setitem(sys.modules, module, None)  # so that nothing looks for credentials
    with pytest.raises(jk.JudgeError, match=rf'"anthropic\[{name.partition(":")[0]}\]"'):
        rows(9).judge.score(ASK, model=name)
    assert host.count == 0


@pytest.mark.parametrize("takes", ["json_object", None])
def test_a_refused_schema_gives_way_to_the_next_form_once_for_the_run(host, takes):
    no = Reply(status=400, message="This response_format type is unavailable now.")
    host.respond = lambda request: by_number(request) if form(request) in (takes, None) else no
    for _ in range(2):
        assert rows(200).judge.score(ASK, model="vllm:a").score.tolist() == scores(200)
    served = [form(request) for request in host.requests if request.status == 200]
    assert served == [takes] * 200
    assert host.count <= 200 + 16


def test_a_form_that_the_user_chose_is_not_changed(host):
    host.respond = Reply(status=400, message="response_format is not supported.")
    model = jk.Model("vllm:a", response_format={"type": "json_object"})
    with pytest.raises(jk.JudgeError, match="response_format=None"):
        rows(1).judge.score(ASK, model=model)
    assert host.count == 1


@pytest.mark.parametrize(
    ("name", "field", "message"),
    [
        ("vllm:a", "max_tokens", "Unsupported parameter: '{}'. Use 'max_completion_tokens'."),
        ("azure:a", "max_completion_tokens", "{}: Extra inputs are not permitted"),
        ("openai:gpt-6-luna", "prompt_cache_options", "Unknown parameter: '{}'."),
        ("openai:gpt-6-luna", "store", 'Unknown name "{}": Cannot find field.'),
    ],
)
def test_a_field_that_we_added_and_the_server_refuses_is_left_out(host, name, field, message):
    no = Reply(status=400, message=message.format(field))
    host.respond = lambda request: no if field in request.body else by_number(request)
    assert rows(3).judge.score(ASK, model=name, concurrency=1).score.tolist() == scores(3)
    last = host.requests[-1]
    assert (host.count, form(last)) == (4, "json_schema")
    assert last.body.keys() & {"max_tokens", "max_completion_tokens"}
