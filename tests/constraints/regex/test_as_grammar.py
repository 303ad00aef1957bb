"""The grammar offered for a recursive pattern matches what the regex package says that the pattern does."""

import itertools

import pytest
import regex

import playground as pg
from tests.support import RECURSIVE, Scripted


def offers(pattern):
    with pytest.raises(pg.ConstraintError) as raised:
        pg.Regex(pattern)
    return next((d.fix, d.grammar) for d in raised.value.diagnostics if "is recursion" in d.message)


@pytest.mark.parametrize(
    ("pattern", "letters"),
    [
        (RECURSIVE, "{}a\n"),
        (r"a(?R)?b", "ab"),
        (r"\((?:[^()]++|(?R))*\)", "()a"),
        (r"\((?>[^()]|(?R))*\)", "()a"),
        (r"^(\((?:[^()/]|(?1))*\))+$", "()/a"),
        (r"(?P<list>\[(?:(?&item)(?:,(?&item))*)?\])|(?P<item>\d|(?&list))", "[],٣"),
        (r'(?i)(?<Tag>a(?&Tag){0,2}"\\)x{2,}', 'A"\\x'),
        (r"(?s)(a|<(?1)(?2)>)(.)", "a<>\n"),
        (r"((?2)|b)(a(?1)*?)", "ab"),
    ],
)
def test_the_grammar_matches_the_same_texts(pattern, letters):
    guide = pg.Grammar(offers(pattern)[1]).guide(Scripted().vocabulary)
    texts = ["".join(found) for length in range(7) for found in itertools.product(letters, repeat=length)]
    texts = [text for text in texts if len(text) < 5 or regex.fullmatch(pattern, text[:4], partial=True)]
    readings = {text: guide.read(text.encode()) for text in texts}
    allowed = [
        text for text, reading in readings.items() if reading.complete and reading.accepted == len(text.encode())
    ]
    assert allowed == [text for text in texts if regex.fullmatch(pattern, text)] != []


def test_it_goes_deeper_than_the_unrolled_pattern():
    unrolled, grammar = offers(RECURSIVE)
    deep = "{" * 200 + "}" * 200
    assert (pg.Regex(unrolled).matches(deep), pg.Grammar(grammar).matches(deep)) == (False, True)


@pytest.mark.parametrize("pattern", [r"(a(?=b)(?1)?b)", r"^a(?R)?b$", r"(a(?1)?)\1", r"a(?2)", r"<a++a(?R)?>|b"])
def test_none_is_offered_where_it_would_not_be_the_same(pattern):
    assert offers(pattern)[1] is None


@pytest.mark.parametrize("pattern", [r"\p{Han}", r"[\p{Cyrillic}\d]", r"\P{Script=Greek}"])
def test_the_fix_for_a_script_is_exact(pattern):
    with pytest.raises(pg.ConstraintError) as raised:
        pg.Regex(pattern)
    fixed, texts = pg.Regex(raised.value.diagnostics[0].fix), [chr(point) for point in range(0x20, 0xD000, 13)]
    assert list(filter(fixed.matches, texts)) == [text for text in texts if regex.fullmatch(pattern, text)]
