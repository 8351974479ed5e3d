"""`triage`: which verdicts can stand, and which rows need a person?"""

from __future__ import annotations

import inspect
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from judgekit.workflows.guarantee import guaranteed
from judgekit.arguments import default_judge, names, require_shares
from judgekit.frames.ratings import Ratings, read
from judgekit.frames.scales import ScaleLike
from judgekit.frames.values import map_distinct, read_confidence, read_values
from judgekit.arguments import get_column
from judgekit.cells import valid_text
from judgekit.criteria.rubric import reaches
from judgekit.frames.spec import SAMPLE_WEIGHT, STATUSES, Judged, locate
from judgekit.labels.sampling import SAMPLE_SOURCE, sample
from judgekit.scale import BINARY, UNIT, fold
from judgekit.wording import plural

MIN_SCORE, MIN_CONFIDENCE = 0.60, 0.55
_ENDS = ("action", "cause", "audit", "audit_source", "triage")


def triage(
    df: pd.DataFrame,
    judge: str | None = None,
    min_score: float = MIN_SCORE,
    min_confidence: float = MIN_CONFIDENCE,
    audit: float = 0.10,
    escalate: Callable[[pd.Series], Any] | str | pd.Series | None = None,
    on_flag: Callable[[pd.Series], Any] | None = None,
    human: Any = None,
    max_error: float | None = None,
    *,
    novel: bool | pd.DataFrame = False,
    scale: ScaleLike | None = None,
    seed: int = 1,
    summary: bool = True,
) -> pd.DataFrame:
    """Which verdicts can stand, and which rows need a person? The frame, with an action a row.

    >>> df = pd.DataFrame({"score": [1, 0, 1, None], "score_confidence": [0.9, 0.9, 0.3, None]})
    >>> triage(df, summary=False).score_action.tolist()
    ['accept', 'flag', 'escalate', 'escalate']

    `<judge>_action` is "escalate" where the verdict cannot be trusted, "flag" where it can and is
    low, and otherwise "accept"; `<judge>_cause` says why. `<judge>_audit` marks a random sample
    of the accepted rows. Filter on either column and call `label` to work through the rows.

    Parameters
    ----------
    min_score
        Scores below this, on 0-1, are flagged. Pairs and categories are never flagged.
    min_confidence
        Rows below this, or with no confidence, escalate. Set by hand, it guarantees nothing.
    audit
        The share of accepted rows to draw for an audit, rounded up.
    escalate
        Your own rule: a function of a row, or a column of booleans or its name. NA escalates.
    on_flag
        Called with each flagged row, its new columns included.
    human, max_error
        With labels on a uniform random sample, raise the confidence needed until, with 90%
        probability, people would overrule at most `max_error` of the accepted rows.
    novel
        Escalate rows whose text is unlike the calibration set: the rows of this DataFrame, or
        with True those that have a `human` label. About 5% of ordinary rows escalate too.
    scale
        The whole scale, such as "1-5", for a column that judgekit did not make.
    seed
        The same texts and seed give the same audit.
    summary
        Print the counts and causes.
    """
    require_shares(min_score=min_score, min_confidence=min_confidence, audit=audit)
    if on_flag is not None and (not callable(on_flag) or inspect.iscoroutinefunction(on_flag)):
        raise TypeError(f"`on_flag` is a plain function of one row, got {on_flag!r:.80}.")
    if max_error is not None and not (isinstance(max_error, Real) and 0 < max_error < 1):
        raise ValueError(f"`max_error` is a share above 0 and below 1, got {max_error!r}.")
    if bool(names(human)) != (max_error is not None or novel is True):
        raise ValueError(
            "`max_error` and novel=True need labels, and `human` serves only them. "
            'Pass, for example, human="human", max_error=0.1.'
        )
    judge = default_judge(df, judge)
    df = _without_earlier(df, judge)
    judged = locate(df, judge)
    nothing = judged.spec is None and get_column(df, judge).isna().all()
    ratings = read(df, judge, human, scale=scale or (UNIT if nothing else None), guess=False)
    confidence = read_confidence(df, judge)

    action, cause = np.full(len(df), "accept", object), np.full(len(df), None, object)

    def settle(rows: np.ndarray, verb: str, why: Any) -> None:
        rows = rows & (action == "accept")
        action[rows], cause[rows] = verb, why[rows] if isinstance(why, np.ndarray) else why

    settle(np.isnan(ratings.judge), "escalate", _failures(df, judged))
    settle(_rule(df, escalate), "escalate", "rule")
    if novel is not False:
        from judgekit.workflows.novelty import unlike

        known = ~np.isnan(ratings.human) if novel is True else novel
        settle(unlike(df, known, ratings.spec), "escalate", "novel")
    settle(np.isnan(confidence), "escalate", "no confidence")
    settle(~reaches(confidence, min_confidence), "escalate", "low confidence")
    for why, rows in _low(df, judged, ratings, min_score):
        settle(rows, "flag", why)

    policy: dict[str, Any] = {
        "rows": len(df),
        "min_score": float(min_score),
        "min_confidence": float(min_confidence),
    }
    notes = []
    if max_error is not None:
        found = guaranteed(df, judge, ratings, confidence, action == "accept", min_score, max_error)
        settle(~found.kept, "escalate", "outside the guarantee")
        policy |= {"max_error": float(max_error), "cuts": found.cuts}
        notes.append(found.sentence)
    if len(df) and np.isnan(confidence).all():
        notes.append(
            "No row has a confidence. Judge with samples=3, or with a model that gives one."
        )

    audited, source = _audit(df, action == "accept", audit, seed)
    added = (
        pd.array(action, "string"),
        pd.array(cause, "string"),
        pd.array(audited, "boolean"),
        pd.Categorical.from_codes(audited - 1, [source]),
        pd.Categorical.from_codes(np.zeros(len(df), int), [json.dumps(policy)]),
    )
    result = df.assign(**{f"{judge}_{end}": new for end, new in zip(_ENDS, added, strict=True)})
    if summary:
        print(valid_text("\n".join([*_summary(action, cause, int(audited.sum())), *notes])))
    if on_flag is not None:
        for _, row in result.iloc[action == "flag"].iterrows():
            on_flag(row)
    return result


def _without_earlier(df: pd.DataFrame, judge: str) -> pd.DataFrame:
    present = [name for end in _ENDS if (name := f"{judge}_{end}") in df.columns]
    if present and f"{judge}_triage" not in present:
        raise ValueError(f"Triage would overwrite the columns {present}. Rename them first.")
    return df.drop(columns=present) if present else df


def _failures(df: pd.DataFrame, judged: Judged) -> np.ndarray | str:
    """For each row, what to call its lack of a verdict."""
    if (status := judged.companion("status")) is None:
        return "no verdict"
    words = map_distinct(get_column(df, status), lambda cell: fold(str(cell)), "", object)
    return np.where(np.isin(words, STATUSES[1:]), words, "no verdict")


def _rule(df: pd.DataFrame, rule: Any) -> np.ndarray:
    if rule is None:
        return np.zeros(len(df), bool)
    if callable(rule):
        if inspect.iscoroutinefunction(rule):
            raise TypeError("`escalate` must be a plain function of one row, not an async one.")
        said = (rule(row) for _, row in df.iterrows())
        return np.fromiter((answer is pd.NA or bool(answer) for answer in said), bool, len(df))
    if isinstance(rule, str):
        return read_values(df, rule, BINARY) != 0
    if isinstance(rule, pd.Series) and not rule.index.equals(df.index):
        if not (rule.index.is_unique and df.index.isin(rule.index).all()):
            raise ValueError("`escalate` is a Series whose index does not cover the frame's.")
        rule = rule.reindex(df.index)
    if np.shape(rule) != (len(df),):
        raise ValueError(f"`escalate` needs a boolean for each of the {len(df):,} rows.")
    return read_values(pd.DataFrame({"escalate": rule}, df.index), "escalate", BINARY) != 0


def _low(
    df: pd.DataFrame, judged: Judged, ratings: Ratings, min_score: float
) -> Iterator[tuple[str, np.ndarray]]:
    if ratings.scale.categories:
        return
    norm = ratings.scale.normalise(ratings.judge)
    yield "low score", ~reaches(norm, min_score)
    # A list of criteria fails on one member, such as a check, however high its mean.
    passed, spec = judged.companion("passed"), ratings.spec
    if passed and spec and len(spec.parts) > 1 and spec.threshold is not None:
        failed = read_values(df, passed, BINARY) == 0
        yield "failed a criterion", failed & reaches(norm, spec.threshold)


def _audit(
    df: pd.DataFrame, accepted: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, str]:
    """The rows drawn, and the record by which `label` knows what they are a sample of."""
    audited = np.zeros(len(df), bool)
    if not (count := math.ceil(round(share * accepted.sum(), 9))):
        return audited, ""
    rows = df.drop(columns=[SAMPLE_WEIGHT, SAMPLE_SOURCE], errors="ignore").reset_index(drop=True)
    drawn = sample(rows[accepted], count, seed=seed)
    audited[drawn.index] = True
    return audited, drawn[SAMPLE_SOURCE].iloc[0]


def _summary(action: np.ndarray, cause: np.ndarray, audited: int) -> Iterator[str]:
    yield f"Triaged {plural(len(action), 'row')}:"
    for verb in ("accept", "flag", "escalate"):
        causes = cause[action == verb]
        why = ", ".join(f"{name} {count:,}" for name, count in Counter(causes).most_common())
        why = f"{audited:,} drawn for audit" if verb == "accept" else why
        count, share = len(causes), len(causes) / max(len(action), 1)
        yield f"  {verb:8} {count:>{len(f'{len(action):,}')},} {share:6.1%}  {why}".rstrip()
