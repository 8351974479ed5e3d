"""The providers that a model's name can start with."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Provider:
    api: str  # "chat" and "decisions" are OpenAI's, "messages" is Anthropic's
    url: str
    url_variable: str  # the environment variable that replaces `url`
    key_variables: tuple[str, ...]
    price_list: str  # its id in `genai-prices`
    own_models: str  # matches the models that keep its rules and prices behind a proxy

    @property
    def sdk(self) -> str:
        return "anthropic" if self.api == "messages" else "openai"


_OPENAI = Provider(
    "chat",
    "https://api.openai.com/v1",
    "OPENAI_BASE_URL",
    ("OPENAI_API_KEY",),
    "openai",
    own_models=r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)",
)
PROVIDERS = {
    "anthropic": Provider(
        "messages",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        "anthropic",
        own_models="claude-",
    ),
    "openai": _OPENAI,
    "decisions": replace(_OPENAI, api="decisions"),
}
