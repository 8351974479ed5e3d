"""The judge of `model=None`: the embedded one, kept to what it can do."""

from collections.abc import Collection

from judgekit.criteria.question import Case, Prompt, Question
from judgekit.judges.base import Failure
from judgekit.judges.local import DEFAULT, LocalJudge

_REFERENCES = frozenset(["expected", "context"])


class DefaultJudge(LocalJudge):
    def __init__(self) -> None:
        super().__init__(DEFAULT)

    def check(self, question: Question, roles: Collection[str]) -> None:
        if _REFERENCES.isdisjoint(roles):
            raise ValueError(
                "The embedded judge is no better than guessing without a reference. Name one with "
                'expected="<column>" or context="<column>", or choose a judge: '
                'model="anthropic:claude-haiku-5-5", model="openai:gpt-6-luna", or '
                'model=jk.Model("openai:<model>", base_url=...) for a server of your own. '
                f'model="{self.name}" uses the embedded judge regardless.'
            )
        super().check(question, roles)

    def prompt(self, question: Question, case: Case) -> Prompt:
        if _REFERENCES.isdisjoint(case):
            raise Failure("missing", "The row has no reference, which the embedded judge needs.")
        return super().prompt(question, case)
