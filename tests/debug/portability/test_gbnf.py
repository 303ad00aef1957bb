"""What llama.cpp makes of a grammar, and its repair. tests/debug/test_real_servers.py holds both to the real server."""

import itertools
import random
import re

import pytest

import playground as pg
from playground.constraints.grammar.llama_cpp.check import faults_in
from playground.constraints.grammar.llama_cpp.repair import mended
from playground.debug.portability import gbnf
from playground.debug.portability.gbnf import gbnf_diagnostics, nearest_gbnf
from playground.limits import Limits
from tests.gbnf_faults import OTHERS, UNREADABLE_IN_B9222
from tests.lark_oracle import parsed_by_lark
from tests.random_grammars import TEXTS, random_grammar, short_texts, written
from tests.support import DATA


def texts_over(letters, longest=4):
    return ["".join(text) for length in range(longest + 1) for text in itertools.product(letters, repeat=length)]


def allowed_by_xgrammar(text, candidates):
    xgrammar = pytest.importorskip("xgrammar")
    vocabulary = xgrammar.TokenizerInfo([b"a", b"end"], stop_token_ids=[1])
    compiled = xgrammar.GrammarCompiler(vocabulary, max_threads=1).compile_grammar(text)

    def allows(candidate):
        matcher = xgrammar.GrammarMatcher(compiled)
        return matcher.accept_string(candidate) and matcher.accept_token(1)

    return list(filter(allows, candidates))


@pytest.mark.parametrize(("text", "code", "underlined", "effect"), UNREADABLE_IN_B9222 + OTHERS)
def test_a_fault_is_underlined_and_repaired(text, code, underlined, effect):
    grammar = pg.Grammar(text)
    [found] = gbnf_diagnostics(grammar)
    assert (found.code, text[slice(*found.span)], found.effect) == (code, underlined, effect)
    repair = nearest_gbnf(grammar)
    assert repair.changes, repair.note
    assert gbnf_diagnostics(pg.Grammar(repair.repaired)) == []


@pytest.mark.parametrize(
    "text",
    [
        (DATA / "query.gbnf").read_text("utf-8").replace("_", "-"),
        'root ::=\n  "a" |\n  ("b"\n  | "c"{1,\n2}) # a_b \\.\r\n\r\n',
        r'root ::= "\\." [\]\[\x2D] "a"{0,1999} ("a"{50}){100} |',
        'root ::= ("a"? "b"?)* ws*\nws ::= " "*',
        'root ::= ws root | "a"\nws ::= " "*',
    ],
)
def test_what_llama_cpp_reads_is_left_as_it_is(text):
    grammar = pg.Grammar(text)
    repair = nearest_gbnf(grammar)
    assert (gbnf_diagnostics(grammar), repair.repaired, repair.changes) == ([], text, ())


def test_a_repair_keeps_names_comments_and_the_rules_that_are_sound():
    text = '# Sums\nroot ::= root "+" a_term # more\n  | a_term\na_term   ::= [0-9]  "\\."?  # a digit\n'
    repair = nearest_gbnf(pg.Grammar(text))
    assert repair.repaired == '# Sums\n# more\nroot ::= a-term ("+" a-term)*\na-term   ::= [0-9]  "."?  # a digit\n'
    assert "Wrote the left recursion of `root` as a loop." in map(str, repair.changes)


@pytest.mark.parametrize(("least", "most"), [(0, 2001), (2500, 2500), (1500, 4200), (2000, 3000), (2100, None)])
def test_a_large_count_keeps_its_exact_bounds(least, most):
    repaired = pg.Grammar(nearest_gbnf(pg.Grammar(f'root ::= "a"{{{least},{most or ""}}}')).repaired)
    lengths = range(4_300)
    path = repaired.automaton.walk("a" * max(lengths))
    allowed = [length for length, state in enumerate(path) if state in repaired.automaton.accepting]
    assert allowed == [length for length in lengths if least <= length <= (most or length)]


def test_random_grammars_keep_their_language_under_xgrammar():
    faulty = 0
    for seed in range(60):
        rules = random_grammar(random.Random(seed))
        text = written(rules, "gbnf")
        languages = short_texts(rules)
        if all(languages) and faults_in(text):
            faulty += 1
            repaired, _ = mended(text, Limits())
            assert faults_in(repaired) == [], text
            assert allowed_by_xgrammar(repaired, TEXTS) == [each for each in TEXTS if each in languages[0]], text
    assert faulty > 20


def test_random_lark_grammars_become_gbnf_of_the_same_language():
    converted = 0
    for seed in range(60, 80):
        rules = random_grammar(random.Random(seed))
        languages = short_texts(rules)
        if all(languages):
            converted += 1
            repair = nearest_gbnf(pg.Grammar(written(rules, "lark")))
            assert repair.repaired, repair.note
            assert allowed_by_xgrammar(repair.repaired, TEXTS) == [each for each in TEXTS if each in languages[0]]
    assert converted > 10


@pytest.mark.parametrize(
    ("text", "letters"),
    [
        ('start: "(" start* ")" | root\nroot: /a+b?/i\n%ignore " "', "( )aB"),
        ("start: _S+\n%import common.ESCAPED_STRING -> _S", '"\\a\n'),
        ('start: a_sum\na_sum: a_sum "-" INT | INT\n%import common (INT, WS)\n%ignore WS', "1- \n"),
    ],
)
def test_a_lark_grammar_becomes_gbnf_that_agrees_with_lark(text, letters):
    grammar = pg.Grammar(text)
    texts = texts_over(letters)
    assert [(each.code, each.effect) for each in gbnf_diagnostics(grammar)] == [("not-gbnf", "refuses")]
    assert allowed_by_xgrammar(nearest_gbnf(grammar).repaired, texts) == parsed_by_lark(text, texts) != []


@pytest.mark.parametrize(
    ("pattern", "letters"),
    [
        (r"^\d{1,2}(\.\d)?$", "1.٣a"),
        (r"(?i)ok|[\]^-]+", "oK]^-"),
        (r'"[^"\\]*"', '"\\é\n'),
        (r"(?!ab)[ab]+\b.?", "ab \n"),
        (r"(a?|b*)*c", "abc"),
    ],
)
def test_a_pattern_becomes_gbnf_that_agrees_with_re(pattern, letters):
    regex = pg.Regex(pattern)
    texts = texts_over(letters)
    expected = [text for text in texts if re.fullmatch(pattern, text)]
    assert [(each.code, each.effect) for each in gbnf_diagnostics(regex)] == [("not-gbnf", "ignores")]
    assert allowed_by_xgrammar(nearest_gbnf(regex).repaired, texts) == expected != []


def test_where_there_is_no_repair_the_note_says_why():
    chain = "".join(f"r{number} ::= r{number + 1}\n" for number in range(300))
    cases = {
        "each start the next": pg.Grammar(f'root ::= r0\n{chain}r300 ::= "a"'),
        "no anchors or lookarounds": pg.Regex(r"(?!b)[ab]{700}"),
        "its own grammar": pg.JsonSchema({"type": "null"}),
    }
    for words, constraint in cases.items():
        repair = nearest_gbnf(constraint)
        assert repair.repaired is None and words in repair.note


@pytest.mark.parametrize("wrong", ['root ::= "a"', 'root ::= "a" | "b" | "c"'])
def test_a_repair_that_loses_or_leaks_a_text_is_not_offered(monkeypatch, wrong):
    monkeypatch.setattr(gbnf, "_rewritten", lambda constraint: (wrong, []))
    repair = nearest_gbnf(pg.Regex("a|b"))
    assert repair.repaired is None and "differs from it" in repair.note
