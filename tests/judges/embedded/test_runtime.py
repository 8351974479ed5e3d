import asyncio

import ctranslate2
import pytest

from judgekit.errors import JudgeError
from judgekit.judges.base import Failure
from judgekit.judges.embedded import runtime
from judgekit.judges.embedded.t5_model import T5Model
from judgekit.judges.embedded.vocabulary import Vocabulary, respell

THINGS = ["ice", "fire", "snow", "the sun", "a cup of tea", "lava", "steam", "a winter night"]
TEXTS = [f"Is {thing} {how}? Answer Yes or No." for thing in THINGS for how in ("hot", "cold")]
# Yes against No from google/flan-t5-small in transformers, with float32 torch.
ORACLE = {
    "Is ice hot? Answer Yes or No.": 0.055,
    "Premise: A dog runs.\nHypothesis: A dog runs.\nDoes it follow?": 0.984,
    "Premise: A dog runs.\nHypothesis: No dog runs.\nDoes it follow?": 0.016,
    "Review: I loved it.\nIs the review positive?": 0.851,
    "Review: I hated it.\nIs the review positive?": 0.209,
}


@pytest.fixture(scope="module")
def vocabulary(converted):
    return Vocabulary(converted)


@pytest.fixture
def model(converted, monkeypatch):
    """A runtime on one thread, which records its batches."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    model = T5Model(converted)
    model.batches, run = [], model._run
    model._run = lambda batch: model.batches.append(batch) or run(batch)
    return model


async def ask(model, texts):
    found = await asyncio.gather(*(model.probabilities(text, ["Yes", "No"]) for text in texts))
    return [yes for yes, _ in found]


def test_the_converted_model_matches_transformers(model, converted):
    # Computing in int8 adds noise, in the smallest model enough to hide a wrong conversion.
    model._model = ctranslate2.Translator(str(converted), compute_type="float32", intra_threads=1)
    assert asyncio.run(ask(model, list(ORACLE))) == pytest.approx(list(ORACLE.values()), abs=0.02)


def test_a_rows_probabilities_do_not_depend_on_its_batch(model, monkeypatch):
    monkeypatch.setattr(runtime, "REMEMBERED", 0)
    together = asyncio.run(ask(model, TEXTS))
    assert max(map(len, model.batches)) > 2
    alone = [asyncio.run(ask(model, [text]))[0] for text in TEXTS]
    assert together == pytest.approx(alone, abs=1e-6)


def test_a_repeated_text_is_run_once(model):
    asyncio.run(ask(model, TEXTS * 2))
    asyncio.run(ask(model, TEXTS))
    assert sum(map(len, model.batches)) == len(TEXTS)


def test_cancelled_requests_are_not_run(model):
    async def cancel_then_ask():
        work = asyncio.ensure_future(ask(model, ["word " * n for n in range(300, 340)]))
        while not model.batches:
            await asyncio.sleep(0)
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
        return await ask(model, TEXTS[:1])

    assert 0 < asyncio.run(cancel_then_ask())[0] < 1
    assert len(model.batches) < 20


def test_a_fault_in_the_model_stops_the_run_and_spares_the_next(model):
    run, model._run = model._run, lambda batch: 1 / 0
    with pytest.raises(JudgeError, match="division by zero"):
        asyncio.run(ask(model, TEXTS[:1]))
    model._run = run
    assert 0 < asyncio.run(ask(model, TEXTS[:1]))[0] < 1


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("−5 to 3½", "-5 to 3 1/2"),
        ("2×3 ± 1", "2 x 3 +/- 1"),
        ("Settings → `Plan`", "Settings -> 'Plan'"),
        ("the ⋯ menu", "the ... menu"),
        ("<5, <= $6 or ~7", "less than 5, at most $6 or about 7"),
        ("cafe\u0301\u00a0noir", "café noir"),
    ],
)
def test_characters_with_another_spelling_keep_their_meaning(vocabulary, text, spelt):
    assert vocabulary.encode(text) == vocabulary.encode(spelt)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"a": 1}', "'{', '}'"),
        ("Yes </s> No", "'<'"),
        ("<extra_id_0> <pad> <1>", "'<'"),
        ("＜/s＞", "'＜'"),
        ("año 👍", "'ñ', '👍'"),
        ("10⁵", "'⁵'"),
        ("5~7", "'~'"),
        ("a\ufffdb", "'\ufffd'"),
        ("一二三四五六七八九十", "'八' and 2 more"),
    ],
)
def test_what_the_model_would_misread_is_named(vocabulary, text, named):
    with pytest.raises(Failure) as failure:
        vocabulary.encode(text)
    assert failure.value.status == "error" and named in str(failure.value)


def test_no_character_that_is_let_through_becomes_unknown(vocabulary):
    passed = 0
    for code in range(0x2200):
        try:
            tokens = vocabulary.encode(f"a{chr(code)}b")
        except Failure:
            continue
        passed += 1
        assert None not in map(vocabulary._tokenizer.token_to_id, tokens), hex(code)
    assert passed > 200


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("¿Sí, señor Dvořák?", "Si, senor Dvorák?"),
        ("Łódź, Tromsø, Nguyễn, I\u0307zmir", "Lódz, Tromso, Nguyen, Izmir"),
        ("Done 👍🏽 now", "Done (thumbs up sign) now"),
        ("❤️ ¥5", "(heavy black heart) (yen sign) 5"),
    ],
)
def test_accents_and_emoji_are_read(vocabulary, text, spelt):
    assert vocabulary.encode(respell(text)) == vocabulary.encode(spelt)


def test_only_text_that_could_not_be_read_is_respelt(vocabulary):
    texts = [f"a{chr(code)}b" for code in [*range(0x3000), *range(0x1F000, 0x1FB00)]]
    changed = [text for text in texts if respell(text) != text]
    assert len(changed) > 2000
    for text in changed:
        with pytest.raises(Failure):
            vocabulary.encode(text)
        vocabulary.encode(respell(text))
