"""A judged frame with labels from a real label file."""

from tests.support.judged_frames import scored, texts
from tests.support.people import Rater


def labelled(path, criteria="Is it correct?", raters=("ann",), answer=2, **options):
    """Every rater gives `answer` to every row."""
    df = scored(texts(40), criteria)
    for rater in raters:
        Rater(df, path, rater=rater).label(lambda item: answer)
    return df.judge.with_labels(path, **options)
