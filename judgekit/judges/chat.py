"""A judge that is asked in words and answers in words."""

from judgekit.cells import valid_text
from judgekit.criteria.prompts import chat_prompt
from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.criteria.replies import MAX_REPLY, read_reply
from judgekit.judges.base import Judge, Reply


class ChatJudge(Judge):
    chats = True

    def prompt(self, question: Question, case: Case) -> Prompt:
        return chat_prompt(question, case)

    def read(self, question: Question, text: str) -> list[Verdict]:
        return read_reply(question, text)


def text_reply(text: str) -> Reply:
    """A model's words, fit to store."""
    if len(text) > MAX_REPLY:
        cause = f"The reply has {len(text):,} characters, past the limit of {MAX_REPLY:,}."
        return Reply(cause, "unreadable")
    return Reply(valid_text(text))
