import pytest

import playground as pg
from tests.support import RECURSIVE


def diagnostics(pattern):
    try:
        return pg.Regex(pattern).diagnostics
    except pg.ConstraintError as error:
        return error.diagnostics


@pytest.mark.parametrize(
    ("pattern", "severity", "underlined", "words", "fix"),
    [
        ("*.txt", "error", "*", "none here to repeat", r"\*.txt"),
        ("a(b", "error", "(", "never closed", "a(b)"),
        ("a)b", "error", ")", "closes no group", r"a\)b"),
        ("a[b", "error", "[", "never closed", r"a\[b"),
        ("cost: $5", "error", "$", "No text matches", r"cost: \$5"),
        ("ok|2^8", "warning", "^", "start of the text", r"ok|2\^8"),
        ("a{3,1}", "error", "{3,1}", "above the greatest", "a{1,3}"),
        ("a{1, 3}", "warning", "{1, 3}", "not a count", "a{1,3}"),
        (r"(a)\1", "error", r"\1", "backreference", None),
        ("a++", "error", "++", "possessive", "a+"),
        ("(?>a)", "error", "(?>", "atomic", "(?:a)"),
        ("(a)?(?(1)b)", "error", "(?(1)", "conditional", None),
        ("(?<year>a)", "error", "(?<year>", "with a P", "(?P<year>a)"),
        (r"\p{L}{2}", "error", r"\p{L}", "Unicode properties", r"[^\W\d_]{2}"),
        (r"[\w-.]", "error", r"[\w-.]", "not a range", r"[\w\-.]"),
        (r"a\z", "error", r"\z", "end of the text", r"a\Z"),
        ("a(?i)b", "error", "(?i)", "must come first", "(?i)ab"),
        (r"[^\s\S]", "error", r"[^\s\S]", "No text matches", None),
        ("[[:alpha:]_]x", "warning", "[[:alpha:]_]", "POSIX", "[A-Za-z_]x"),
        ('r"ab"', "warning", 'r"ab"', "Python string", "ab"),
        ("/ab/gi", "warning", "/ab/gi", "JavaScript", "(?i)ab"),
        ("/^ab$/", "error", "/^ab$/", "No text matches", "^ab$"),
        ("```regex\nab\n```", "warning", "```regex\nab\n```", "code block", "ab"),
        ("“ab”", "warning", "“", "curly quote", '"ab"'),
        (r"\d[\da]", "hint", r"\d", "every script", "[0-9][0-9a]"),
        ("x[ab]+", "hint", "[ab]+", "token limit", None),
        (" ab", "hint", " ", "starts with white space", "ab"),
        ("ab\n", "hint", "\n", "ends with white space", "ab"),
    ],
)
def test_a_problem_has_its_span_its_reason_and_a_fix(pattern, severity, underlined, words, fix):
    [found] = [d for d in diagnostics(pattern) if words in d.message]
    assert (found.severity, pattern[slice(*found.span)], found.fix) == (severity, underlined, fix)


def test_recursion_is_explained_and_unrolls_to_depth_three():
    error = diagnostics(RECURSIVE)[0]
    assert RECURSIVE[slice(*error.span)] == "(?R)"
    assert "recursion" in error.message
    unrolled = pg.Regex(error.fix)
    assert [unrolled.matches("{" * depth + "a" + "}" * depth) for depth in range(5)] == [False, True, True, True, False]


@pytest.mark.parametrize("pattern", ["a(?R)?b", "(a(?1)?b)", "^(?P<x>a(?:(?&x)|)b)$", "(?i)^a(?R)*b$"])
def test_each_kind_of_recursion_unrolls(pattern):
    unrolled = pg.Regex(diagnostics(pattern)[0].fix)
    assert [unrolled.matches("a" * depth + "b" * depth) for depth in (1, 3, 4)] == [True, True, False]


def test_every_error_is_reported_and_each_fix_compiles():
    pattern = r"*(?<n>a)\p{Lu}(b"
    errors = [d for d in diagnostics(pattern) if d.severity == "error"]
    assert [pattern[slice(*d.span)] for d in errors] == ["*", "(?<n>", r"\p{Lu}", "("]
    assert all(pg.Regex(d.fix).matches("*aÉb") for d in errors)


def test_a_fix_that_would_not_compile_is_not_offered():
    assert [d.fix for d in diagnostics(r"*(a)\1")] == [None, None]


@pytest.mark.parametrize("pattern", ["[0-9]{3}-[0-9]{4}", "yes|no", '"[a-z]{1,8}"', "/usr/local/bin"])
def test_a_sound_pattern_draws_no_comment(pattern):
    assert diagnostics(pattern) == ()


@pytest.mark.parametrize(("pattern", "fix"), [("(yes|no", "(yes|no)"), ("((a|b)c|(d", "((a|b)c|(d))"), (":(", r":\(")])
def test_the_fix_for_an_open_bracket_closes_it_if_anything_follows(pattern, fix):
    with pytest.raises(pg.ConstraintError) as raised:
        pg.Regex(pattern)
    assert raised.value.diagnostics[0].fix == fix
