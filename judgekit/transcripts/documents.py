"""Retrieved documents, as LangChain, LlamaIndex and OpenInference hold them."""

from typing import Any

from judgekit.transcripts.pieces import other_fields


def read_passages(value: Any) -> list[str] | None:
    """The texts of a list of passages or documents, or of one document; else None."""
    if not isinstance(value, list | dict):
        return None
    texts = [_text(item) for item in (value if isinstance(value, list) else [value])]
    found = [text for text in texts if text is not None]
    return found if len(found) == len(texts) else None


def _text(item: Any) -> str | None:
    match item:
        case str(text) | {"id_": _, "text": str(text)}:
            return text
        case {"id_": _, "text_resource": {"text": str(text)}}:
            return text
        case {"node": dict(node)} | {"lc": _, "kwargs": dict(node)}:
            return _text(node)
        case [dict(document), int() | float()]:  # with its score
            return _text(document)
        case {"document": {**inner}} if len(item) == 1:
            return _text({f"document.{key}": value for key, value in inner.items()})
        case {"page_content": str(text), **rest} | {"document.content": str(text), **rest}:
            return None if other_fields(rest) else text  # a record with more to say is data
    return None
