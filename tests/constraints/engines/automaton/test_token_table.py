import random

import numpy as np
import pytest
from outlines_core import Index, Vocabulary

import playground as pg
from tests.support import END, PERSON, Scripted


@pytest.fixture(scope="module")
def outlines_vocabulary(smol):
    by_bytes = {}
    for token, data in enumerate(smol.vocabulary.tokens):
        if data:
            by_bytes.setdefault(data, []).append(token)
    return Vocabulary(smol.vocabulary.end_ids[0], by_bytes)


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
@pytest.mark.parametrize(
    "pattern",
    [r"[0-9]{3}-[0-9]{4}", r"[A-Za-z ]+\.", "(yes|no|maybe)!", "[ぁ-んé]{2,4}。", "🦜|日本語", '"[ -!#-\uffff]{0,6}"'],
)
def test_every_allowed_set_on_a_random_walk_equals_that_of_outlines(smol, outlines_vocabulary, pattern, engine):
    index, rng = Index(pattern, outlines_vocabulary), random.Random(0)
    for _ in range(3):
        guide, state = pg.Regex(pattern, engine).guide(smol.vocabulary), index.get_initial_state()
        for _ in range(12):
            allowed = np.flatnonzero(guide.allowed()).tolist()
            assert allowed == sorted(index.get_allowed_tokens(state))
            partial = [token for token in allowed if "\\x" in smol.vocabulary.piece(token)]
            if (token := rng.choice(partial if partial and rng.random() < 0.5 else allowed)) in smol.vocabulary.end_ids:
                break
            guide.advance(token)
            state = index.get_next_state(state, token)


def test_both_engines_allow_the_same_tokens_through_a_schema(smol):
    guides = [
        pg.JsonSchema(PERSON, strict=True, engine=engine).guide(smol.vocabulary)
        for engine in ("outlines", "llguidance")
    ]
    for token in smol.vocabulary.encode('{"name": "Zoë", "age": 110, "is_student": false}'):
        differing = np.flatnonzero(guides[0].allowed() != guides[1].allowed())
        assert all(b"\x7f" in smol.vocabulary.tokens[t] or b"\\" in smol.vocabulary.tokens[t] for t in differing)
        for guide in guides:
            guide.advance(token)
    assert all(guide.is_complete for guide in guides)


def pieces(model, constraint, after=""):
    return {model.vocabulary.piece(token) for token in constraint.allowed_tokens(model, after=after)}


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_allowed_tokens_hold_the_end_only_where_the_text_may_end(engine):
    model, regex = Scripted(words=["12", "123", "1234"], specials=["<1>"]), pg.Regex("123?", engine)
    assert pieces(model, regex) == {"1", "12", "123"}
    assert pieces(model, regex, "12") == {"3", END}
    with pytest.raises(pg.PlaygroundError, match="needs `2` at character 2"):
        regex.allowed_tokens(model, after="13")


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_a_path_that_the_vocabulary_cannot_finish_is_never_entered(smol, engine):
    assert pieces(smol, pg.Regex("x[a-c]{0,9}\x04|y", engine)) == {"y"}


def test_a_byte_that_exists_only_inside_a_longer_token_still_counts():
    model = Scripted(words=["bz"], missing=b"z")
    assert pieces(model, pg.Regex("abz|cz")) == {"a"}
    assert pieces(model, pg.Regex("abz"), "a") == {"bz"}


def test_a_character_that_cannot_be_completed_is_never_begun():
    assert pieces(Scripted(missing=b"\xa9"), pg.Regex("é|ж")) == {"\\xd0"}


def test_overlong_and_surrogate_encodings_are_never_allowed():
    bad = [b"\xc0\x80", b"\xe0\x80", b"\xed\xa0", b"\xf4\x90", b"\x80", b"\xc3a"]
    model = Scripted(words=[*bad, b"\xe0\xa0", b"\xf4\x8f"])
    allowed = {model.vocabulary.tokens[token] for token in pg.Regex("(?s).*").allowed_tokens(model)}
    assert {data for data in allowed if len(data) > 1} == {b"\xe0\xa0", b"\xf4\x8f"}
