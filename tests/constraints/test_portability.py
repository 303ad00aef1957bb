import pytest
from outlines_core import Index, Vocabulary

import playground as pg


def note_on(constraint):
    return " ".join(d.message for d in constraint.diagnostics if "Outlines as shipped" in d.message)


def stock_outlines_accepts(pattern, text):
    index = Index(pattern, Vocabulary(256, {bytes([byte]): [byte] for byte in range(256)}))
    state = index.get_initial_state()
    for byte in text.encode():
        if (state := index.get_next_state(state, byte)) is None:
            return False
    return index.is_final_state(state)


@pytest.mark.parametrize(
    ("pattern", "lost"),
    [
        ("[1-9]|10", "10"),
        ("yes|yesterday", "yesterday"),
        ("[0-9]{2,4}?", "000"),
        (r"[0-9]+(\.[0-9]+)?", "0.0"),
        (r"\w", "²"),
    ],
)
def test_the_shortest_text_that_outlines_loses_is_named(pattern, lost):
    regex = pg.Regex(pattern)
    assert f"can never produce `{lost}`" in note_on(regex)
    assert regex.matches(lost)
    assert not stock_outlines_accepts(pattern, lost)


@pytest.mark.parametrize("pattern", ["10|[1-9]", r"\d{3}-\d{4}", "日本|[^a]b"])
def test_nothing_is_said_when_outlines_is_right(pattern):
    assert note_on(pg.Regex(pattern)) == ""


def test_a_pattern_that_outlines_refuses_or_hangs_on_is_named():
    assert "refuses" in note_on(pg.Regex("(?=a)[a-z]"))
    assert "on this pattern" in note_on(pg.Regex(r"[A-Z][^.]{0,40}\."))


def test_the_keywords_that_outlines_ignores_are_named():
    schema = {"type": "array", "maxItems": 2, "uniqueItems": True, "items": {"type": "integer", "minimum": 1}}
    assert "ignore `uniqueItems`, `minimum` in" in note_on(pg.JsonSchema(schema))
    assert note_on(pg.JsonSchema({"type": "string", "maxLength": 3})) == ""


@pytest.mark.parametrize(
    ("pattern", "example"), [(r"[A-Za-z\s]+\.", "unprintable character U+001C"), (r"\s\.|abc|abcde", "`abcde`")]
)
def test_a_printable_example_is_preferred(pattern, example):
    [hint] = [d.message for d in pg.Regex(pattern).diagnostics if "as shipped" in d.message]
    assert example in hint
