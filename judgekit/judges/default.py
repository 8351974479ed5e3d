"""Which embedded judge a name stands for, and which one a call with no `model=` gets."""

from collections.abc import Collection, Iterable

from judgekit.criteria.criterion import Criterion
from judgekit.judges.base import Judge
from judgekit.judges.embedded.checker import ReferenceChecker
from judgekit.judges.embedded.files import CHECKER, GENERAL, ModelFiles
from judgekit.judges.embedded.general import GeneralJudge
from judgekit.judges.embedded.intent import is_reference_check


def default_model(criteria: Iterable[Criterion] = (), roles: Collection[str] = ()) -> str:
    """The small checker if it can take the whole call. The rows play no part in the choice."""
    checks = "expected" in roles and all(is_reference_check(c, roles) for c in criteria)
    return f"local:{CHECKER if checks else GENERAL}"


def embedded_judge(source: str, *, explain: bool = False) -> Judge:
    model = ModelFiles(source)
    if not model.is_t5():
        return GeneralJudge(model, explain=explain)
    if explain:
        raise ValueError(f'{source} writes no explanations. Use "{default_model()}".')
    return ReferenceChecker(model)
