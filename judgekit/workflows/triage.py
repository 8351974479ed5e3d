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

from judgekit.arguments import get_column, names, require_shares
from judgekit.cells import valid_text
from judgekit.frames.layout import TRIAGE, Layout, column_name
from judgekit.frames.passing import reaches, read_marks
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.values import constant, read_values
from judgekit.labels.sampling import sample_of_rows
from judgekit.scale import BINARY, UNIT
from judgekit.wording import plural
from judgekit.workflows.guarantee import guaranteed

MIN_SCORE, MIN_CONFIDENCE = 0.60, 0.55
_RENAME = "Rename them first."


def triage(
    df: pd.DataFrame,
    judge: str | None = None,
    min_score: float | None = None,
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
        Scores below this, on 0-1, are flagged: by default 0.6, or a higher recorded threshold.
        Pairs and categories are never flagged.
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
    require_shares(min_score=min_score or 0, min_confidence=min_confidence, audit=audit)
    if on_flag is not None and (not callable(on_flag) or inspect.iscoroutinefunction(on_flag)):
        raise TypeError(f"`on_flag` is a plain function of one row, got {on_flag!r:.80}.")
    if max_error is not None and not (isinstance(max_error, Real) and 0 < max_error < 1):
        raise ValueError(f"`max_error` is a share above 0 and below 1, got {max_error!r}.")
    if bool(names(human)) != (max_error is not None or novel is True):
        raise ValueError(
            "`max_error` and novel=True need labels, and `human` serves only them. "
            'Pass, for example, human="human", max_error=0.1.'
        )
    layout = Layout(df)
    verdicts = layout.verdicts(judge)
    new = [column_name(verdicts.column, what) for what in TRIAGE]
    earlier = new if verdicts.what else list(filter(None, map(verdicts.triage, TRIAGE)))
    earlier = earlier if verdicts.triage("triage") in earlier else []  # else they are the user's
    layout.check_free(new, _RENAME, earlier)
    nothing = verdicts.spec is None and verdicts.cells.isna().all()
    reader = Reader(scale or (UNIT if nothing else None), ends="required", as_drawn=False)
    ratings = reader.read(layout, verdicts.column, human)
    confidence = ratings.confidence()
    marks = np.maximum(read_marks(verdicts), MIN_SCORE) if min_score is None else min_score
    lowest = float(np.max(marks, initial=0))

    action, cause = np.full(len(df), "accept", object), np.full(len(df), None, object)

    def settle(rows: np.ndarray, verb: str, why: Any) -> None:
        rows = rows & (action == "accept")
        action[rows], cause[rows] = verb, why[rows] if isinstance(why, np.ndarray) else why

    settle(~ratings.judged, "escalate", np.where(verdicts.failed, verdicts.statuses, "no verdict"))
    settle(_rule(df, escalate), "escalate", "rule")
    if novel is not False:
        from judgekit.workflows.novelty import unlike

        known = ~np.isnan(ratings.human) if novel is True else novel
        settle(unlike(verdicts, known), "escalate", "novel")
    settle(np.isnan(confidence), "escalate", "no confidence")
    settle(~reaches(confidence, min_confidence), "escalate", "low confidence")
    if not ratings.scale.categories:
        norm = ratings.scales.judge.normalise(ratings.raw)
        settle(~reaches(norm, marks), "flag", "low score")
        # A list of criteria fails on one member, such as a check, however high its mean.
        failed = (ratings.passed == 0) & reaches(norm, read_marks(verdicts))
        settle(failed, "flag", "failed a criterion")

    policy: dict[str, Any] = {"rows": len(df), "min_score": lowest}
    policy["min_confidence"] = float(min_confidence)
    notes = []
    if max_error is not None:
        found = guaranteed(ratings, confidence, action == "accept", lowest, max_error)
        settle(~found.kept, "escalate", "outside the guarantee")
        policy |= {"max_error": float(max_error), "cuts": found.cuts}
        notes.append(found.sentence)
    if len(df) and np.isnan(confidence).all():
        notes.append(
            "No row has a confidence. Judge with samples=3, or with a model that gives one."
        )

    audited, source = _audit(layout, action == "accept", audit, seed)
    added = (
        pd.array(action, "string"),
        pd.array(cause, "string"),
        pd.array(audited, "boolean"),
        pd.Categorical.from_codes(audited - 1, [source]),
        constant(json.dumps(policy), len(df)),
    )
    result = layout.write(dict(zip(new, added, strict=True)), _RENAME, earlier)
    if summary:
        print(valid_text("\n".join([*_summary(action, cause, int(audited.sum())), *notes])))
    if on_flag is not None:
        for _, row in result.iloc[action == "flag"].iterrows():
            on_flag(row)
    return result


def _rule(df: pd.DataFrame, rule: Any) -> np.ndarray:
    if rule is None:
        return np.zeros(len(df), bool)
    if callable(rule):
        if inspect.iscoroutinefunction(rule):
            raise TypeError("`escalate` must be a plain function of one row, not an async one.")
        said = (rule(row) for _, row in df.iterrows())
        return np.fromiter((answer is pd.NA or bool(answer) for answer in said), bool, len(df))
    if isinstance(rule, str):
        return read_values(get_column(df, rule), BINARY) != 0
    if isinstance(rule, pd.Series) and not rule.index.equals(df.index):
        if not (rule.index.is_unique and df.index.isin(rule.index).all()):
            raise ValueError("`escalate` is a Series whose index does not cover the frame's.")
        rule = rule.reindex(df.index)
    if np.shape(rule) != (len(df),):
        raise ValueError(f"`escalate` needs a boolean for each of the {len(df):,} rows.")
    return read_values(pd.Series(rule, df.index, name="escalate"), BINARY) != 0


def _audit(layout: Layout, accepted: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, str]:
    """The rows drawn, and the record by which `label` knows what they are a sample of."""
    audited = np.zeros(len(layout), bool)
    if not (count := math.ceil(round(share * accepted.sum(), 9))):
        return audited, ""
    drawn, source = sample_of_rows(layout, np.flatnonzero(accepted), count, seed)
    audited[drawn] = True
    return audited, source


def _summary(action: np.ndarray, cause: np.ndarray, audited: int) -> Iterator[str]:
    yield f"Triaged {plural(len(action), 'row')}:"
    for verb in ("accept", "flag", "escalate"):
        causes = cause[action == verb]
        why = ", ".join(f"{name} {count:,}" for name, count in Counter(causes).most_common())
        why = f"{audited:,} drawn for audit" if verb == "accept" else why
        count, share = len(causes), len(causes) / max(len(action), 1)
        yield f"  {verb:8} {count:>{len(f'{len(action):,}')},} {share:6.1%}  {why}".rstrip()
