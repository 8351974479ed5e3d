"""What the real services reject, after their SDKs' types and their documentation."""

import re

OPENAI_MODELS = {"gpt-6-luna", "gpt-6-sol", "gpt-6-astra", "gpt-6.2-sol", "gpt-5.6-luna"}
ANTHROPIC_MODELS = {"claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"}
ANTHROPIC_MODELS |= {"claude-sonnet-5-5", "claude-opus-5-5"}
EFFORTS = {"low", "medium", "high", "xhigh", "max"}

CHAT_FIELDS = """audio frequency_penalty function_call functions logit_bias logprobs metadata
    max_completion_tokens modalities moderation n parallel_tool_calls prediction presence_penalty
    prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort response_format
    safety_identifier seed service_tier stop store stream stream_options temperature tool_choice
    tools top_logprobs top_p user verbosity web_search_options max_tokens"""
MESSAGES_FIELDS = """cache_control container diagnostics inference_geo metadata output_config
    service_tier speed stop_sequences stream system thinking tool_choice tools"""


class Rejected(Exception):
    def __init__(self, message, status=400, code=None, type=None):
        self.message, self.status, self.code, self.type = message, status, code, type


def require(condition, message, status=400, code=None):
    if not condition:
        raise Rejected(message, status, code)


def fields(value, required, optional=""):
    require(isinstance(value, dict), f"Expected an object, got {value!r:.60}.")
    for name in required.split():
        require(value.get(name) is not None, f"Missing required parameter: '{name}'.")
    unknown = sorted(value.keys() - {*required.split(), *optional.split()})
    require(not unknown, f"Unknown parameter: {unknown}.", code="unknown_parameter")


def model(name, known):
    require(name in known, f"The model `{name}` does not exist.", 404, "model_not_found")


def content(value, mark):
    require(isinstance(value, str | list), "Content must be a string or a list of parts.")
    for part in [] if isinstance(value, str) else value:
        fields(part, "type text", mark)
        require(part["type"] == "text", f"Unsupported content type {part['type']!r}.")


def schema(node, *, anthropic):
    require(isinstance(node, dict), "Invalid schema: expected an object.")
    require(node.keys() & {"type", "anyOf", "$ref"}, "Invalid schema: it must have a 'type' key.")
    banned = {"allOf", "oneOf", "not", "if", "patternProperties"}
    if anthropic:
        banned = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
        banned |= {"minLength", "maxLength", "maxItems", "oneOf"}
    require(not banned & node.keys(), f"Invalid schema: {banned & node.keys()} is not supported.")
    require(node.get("enum") != [], "Invalid schema: an enum must not be empty.")
    properties = node.get("properties", {})
    if node.get("type") == "object":
        closed = node.get("additionalProperties") is False
        require(closed, "Invalid schema: 'additionalProperties' must be false.")
        complete = anthropic or set(node.get("required", ())) == set(properties)
        require(complete, "Invalid schema: 'required' must include every key in properties.")
    children = [*properties.values(), *node.get("anyOf", ()), *node.get("$defs", {}).values()]
    for child in [*children, *([node["items"]] if "items" in node else [])]:
        schema(child, anthropic=anthropic)


def chat(body, models):
    fields(body, "model messages", CHAT_FIELDS)
    model(body["model"], OPENAI_MODELS | models)
    for name in ("max_tokens", "top_p", "logprobs", "frequency_penalty", "presence_penalty"):
        message = f"Unsupported parameter: '{name}' is not supported with this model."
        require(name not in body, message, code="unsupported_parameter")
    message = "Unsupported value: 'temperature' supports only the default (1) with this model."
    require(body.get("temperature", 1) == 1, message, code="unsupported_value")
    effort = body.get("reasoning_effort")
    require(effort in {None, "none", "minimal", *EFFORTS}, "Invalid 'reasoning_effort'.")
    require(body["messages"], "'messages' must not be empty.")
    for turn in body["messages"]:
        fields(turn, "role content", "name")
        require(turn["role"] in ("system", "developer", "user", "assistant"), "Invalid role.")
        content(turn["content"], "prompt_cache_breakpoint")
    form = body.get("response_format") or {"type": "text"}
    require(form.get("type") in ("text", "json_object", "json_schema"), "Invalid response_format.")
    if form["type"] == "json_schema":
        fields(form, "type json_schema")
        spec = form["json_schema"]
        fields(spec, "name schema", "strict description")
        require(re.fullmatch(r"[\w-]{1,64}", spec["name"], re.ASCII), "Invalid schema name.")
        # The real service takes a schema that is not strict, and then may not keep to it.
        require(spec.get("strict") is True, "The schema would not be enforced: set 'strict'.")
        require(spec["schema"].get("type") == "object", "Invalid schema: the root is no object.")
        schema(spec["schema"], anthropic=False)


def messages(body, models):
    fields(body, "model messages max_tokens", MESSAGES_FIELDS)
    model(body["model"], ANTHROPIC_MODELS | models)
    require(isinstance(body["max_tokens"], int) and body["max_tokens"] > 0, "Invalid max_tokens.")
    require(body["messages"], "messages: at least one message is required")
    for turn in body["messages"]:
        fields(turn, "role content")
        require(turn["role"] in ("user", "assistant"), f"Unexpected role {turn['role']!r}.")
    system = [body["system"]] if body.get("system") else []
    for value in [*system, *(turn["content"] for turn in body["messages"])]:
        content(value, "cache_control citations")
        texts = [value] if isinstance(value, str) else [part["text"] for part in value]
        require(texts and all(map(str.strip, texts)), "text content blocks must be non-empty")
    require(body["messages"][-1]["role"] == "user", "This model does not support prefill.")
    forced = body.get("tool_choice", {}).get("type") in ("tool", "any")
    require(not forced, "This model does not support a forced tool_choice.")
    config = body.get("output_config", {})
    fields(config, "", "effort format")
    require(config.get("effort") in {None, *EFFORTS}, "Invalid output_config.effort.")
    if config.get("format"):
        fields(config["format"], "type schema")
        require(config["format"]["type"] == "json_schema", "Invalid output_config.format.type.")
        schema(config["format"]["schema"], anthropic=True)


def decisions(body, models):
    fields(body, "model input questions", "prompt_cache_key prompt_cache_options safety_identifier")
    model(body["model"], {"gpt-6-luna"} | models)
    require(isinstance(body["input"], str | list), "'input' must be a string or a list.")
    require(1 <= len(body["questions"]) <= 400, "Ask between 1 and 400 questions.")
    for question in body["questions"]:
        options = {"predicate": "", "score": "levels", "choice": "choices"}
        require(question.get("type") in options, "Invalid question type.")
        fields(question, f"type instructions {options[question['type']]}", "name")
        if question["type"] == "score":
            require(2 <= len(question["levels"]) <= 10, "A score has between 2 and 10 levels.")
            for level in question["levels"]:
                fields(level, "label", "description")
                require(isinstance(level["label"], str), "A level's label must be a string.")
        if question["type"] == "choice":
            for choice in question["choices"]:
                fields(choice, "value", "description")
                require(isinstance(choice["value"], str | bool), "Invalid choice value.")
            values = [choice["value"] for choice in question["choices"]]
            require(2 <= len(set(values)) == len(values) <= 255, "Give 2 to 255 unique choices.")
