"""A pattern allows exactly what `re.fullmatch` accepts, or is refused with a span."""

import itertools
import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playground as pg
from tests.support import Scripted, read_cases

BYTES = Scripted()
TEXTS = ["".join(letters) for length in range(5) for letters in itertools.product("aB1\n ", repeat=length)]
SHORT_TEXTS = [text for text in TEXTS if len(text) < 4]

characters = st.sampled_from(["a", "B", "b", "1", " ", r"\n", ".", "[aB]", "[^a]", r"\d", r"\w", r"\s", r"\W", ""])
anchors = st.sampled_from(["^", "$", r"\A", r"\Z", r"\b", r"\B"])
quantifiers = st.sampled_from(["*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{,2}", "{2,}", "{0}", "{1,3}?"])


def patterns(atoms, openers):
    return st.recursive(
        atoms,
        lambda inner: st.one_of(
            st.lists(inner, min_size=2, max_size=4).map("".join),
            st.lists(inner, min_size=2, max_size=3).map(lambda parts: "(" + "|".join(parts) + ")"),
            st.tuples(inner, quantifiers).map(lambda pair: f"(?:{pair[0]}){pair[1]}"),
            st.tuples(st.sampled_from(openers), inner).map(lambda pair: f"{pair[0]}{pair[1]})"),
        ),
        max_leaves=8,
    )


plain = patterns(characters, ["(?i:", "(?s:", "(?a:", "(?x:"])
with_anchors = patterns(characters | anchors, ["(?m:", "(?i:"])
with_lookarounds = patterns(characters | anchors, ["(?=", "(?!", "(?<=", "(?<!", "(?m:"])
at_edges = st.tuples(
    st.sampled_from(["", "^", r"\b", "(?=.*1)", "^(?!a)", "(?=.{2}$)", "(?=a|B$)"]),
    plain,
    st.sampled_from(["", "$", r"\b", r"\Z"]),
).map("".join)


def disagreements(pattern, accepts, texts=TEXTS):
    with warnings.catch_warnings(action="ignore"):
        return [text for text in texts if accepts(text) != bool(re.fullmatch(pattern, text))]


def compiled_or_none(pattern, may_refuse=(), engine="auto"):
    """None if the pattern is refused, which needs a span and one of the given reasons, or that nothing matches."""
    try:
        return pg.Regex(pattern, engine)
    except pg.ConstraintError as error:
        assert all(0 <= d.span[0] <= d.span[1] <= len(pattern) for d in error.diagnostics)
        if not any(reason in str(error) for reason in may_refuse):
            assert "No text matches" in str(error)
            assert not disagreements(pattern, lambda text: False)
        return None


@settings(max_examples=120)
@given(plain | with_anchors | at_edges)
def test_random_patterns_mean_what_re_means(pattern):
    if regex := compiled_or_none(pattern):
        assert not disagreements(pattern, regex.matches)
        assert all(re.fullmatch(pattern, text) for text in regex.samples())


@settings(max_examples=120)
@given(with_lookarounds)
def test_random_lookarounds_mean_what_re_means(pattern):
    if regex := compiled_or_none(pattern, ["looks the other way", "lookbehind", "look-behind"]):
        assert not disagreements(pattern, regex.matches)


@settings(max_examples=100)
@given(st.lists(at_edges, min_size=1, max_size=2).map("|".join))
def test_llguidance_means_the_same(pattern):
    def accepts(text):
        reading = guide.read(text.encode())
        return reading.complete and reading.accepted == len(text)

    if regex := compiled_or_none(pattern, engine="llguidance"):
        guide = regex.guide(BYTES.vocabulary)
        assert not disagreements(pattern, accepts, SHORT_TEXTS)


@settings(max_examples=600)
@given(
    st.lists(
        st.sampled_from([*"aB1 \n\\[]^$-(){},|*+?.#:=!<>", "(?", "(?x)", "(?#", r"\0", r"\x61", "(?P<n>"]), max_size=9
    ).map("".join)
)
def test_any_text_is_read_as_re_reads_it(pattern):
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except re.error:
        with pytest.raises(pg.ConstraintError) as raised:
            pg.Regex(pattern)
        assert all(pg.Regex(d.fix) for d in raised.value.diagnostics if d.fix is not None)
        return
    if regex := compiled_or_none(
        pattern, ["possessive", "atomic", "backreference", "conditional", "looks the other way"]
    ):
        assert not disagreements(pattern, regex.matches, [*SHORT_TEXTS, pattern, *regex.samples(), *"[]^-{},#\\"])


@pytest.mark.parametrize("case", read_cases("regex_cases.jsonl"), ids=lambda case: case["id"])
def test_hard_cases(case):
    try:
        regex = pg.Regex(case["pattern"])
    except pg.ConstraintError as error:
        assert case["expect"] != "accept"
        assert error.diagnostics[0].span is not None
    else:
        assert case["expect"] != "refuse"
        assert [text for text in case["match"] + case["no_match"] if regex.matches(text)] == case["match"]


@pytest.mark.parametrize(
    "atom", [r"\w", r"\s", r"\D", r"(?a)\w", "(?i)[k-s]", "(?i)[^ß]", "(?i)ǅ", "(?ai)k", r"[^\W\d]"]
)
def test_a_class_holds_the_characters_that_python_says(atom):
    every = [chr(point) for point in [*range(0x3000), *range(0x3000, 0x110000, 37)] if not 0xD800 <= point <= 0xDFFF]
    automaton, oracle = pg.Regex(atom).automaton, re.compile(atom)
    assert [c for c in every if len(automaton.walk(c)) == 2] == [c for c in every if oracle.fullmatch(c)]


def test_a_table_too_large_runs_on_llguidance():
    regex = pg.Regex("^[ab]{30000}$")
    assert (regex.engine, regex.automaton) == ("llguidance", None)
    assert "20,000 states" in regex.engine_note
    assert regex.matches("ab" * 15_000)
    assert not regex.matches("ab")
    with pytest.raises(pg.ConstraintError, match="20,000 states"):
        pg.Regex("[ab]{30000}", engine="outlines")


def test_a_compiled_pattern_keeps_its_flags():
    assert pg.Regex(re.compile("ok", re.IGNORECASE)).matches("OK")
