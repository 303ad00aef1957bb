"""A grammar allows exactly its language, by brute force and by Lark's own reading of the same text."""

import itertools
import random

import numpy as np
import pytest

import playground as pg
from playground.constraints.engines.llguidance.lark_text import grammar_of
from playground.constraints.grammar.source import GrammarSource
from playground.limits import Limits
from tests.lark_oracle import parsed_by_lark
from tests.random_grammars import TEXTS, random_grammar, short_texts, written
from tests.support import DATA, Scripted, read_cases

BYTES = Scripted().vocabulary


def allowed(constraint, texts):
    guide = constraint.guide(BYTES)
    return [t for t in texts if (r := guide.read(t.encode())).complete and r.accepted == len(t.encode())]


def random_grammars(seeds):
    for seed in seeds:
        rules = random_grammar(rng := random.Random(seed))
        try:
            yield pg.Grammar(written(rules, rng.choice(["gbnf", "lark"]))), short_texts(rules)[0], rng
        except pg.ConstraintError as error:
            assert "can never end" in str(error)


def test_random_grammars_agree_with_brute_force_on_every_short_text():
    engines = []
    for grammar, language, rng in random_grammars(range(100)):
        engines.append(grammar.engine)
        assert allowed(grammar, TEXTS) == [text for text in TEXTS if text in language], grammar.source
        for text in (rng.choice(TEXTS), *sorted(language & set(TEXTS))[-1:]):
            assert (grammar.violation(text) is None) == (text in language), (grammar.source, text)
        assert allowed(grammar, samples := grammar.samples()) == samples != []
    assert min(engines.count("outlines"), engines.count("llguidance")) > 25


def test_texts_sampled_from_a_real_vocabulary_parse(smol):
    vocabulary, finished = smol.vocabulary, 0
    for grammar, _, rng in random_grammars(range(100, 130)):
        guide, data = grammar.guide(vocabulary), b""
        while len(data) < 24:
            tokens = np.flatnonzero(guide.allowed()).tolist()
            if (token := rng.choice(tokens + [t for t in vocabulary.end_ids if t in tokens] * 3)) in vocabulary.end_ids:
                assert grammar.violation(data.decode()) is None, (grammar.source, data)
                finished += 1
                break
            guide.advance(token)
            data += vocabulary.tokens[token]
    assert finished > 15


@pytest.mark.parametrize("case", read_cases("grammar_cases.jsonl"), ids=lambda case: case["id"])
def test_hard_cases(case):
    if case["expect"] == "refuse":
        with pytest.raises(pg.ConstraintError) as raised:
            pg.Grammar(case["grammar"])
        assert raised.value.diagnostics[0].span is not None
    else:
        assert allowed(pg.Grammar(case["grammar"]), case["match"] + case["no_match"]) == case["match"]


@pytest.mark.parametrize(
    ("text", "letters"),
    [
        ('?start: a+ -> many\n  | [b] "x"i\na.2: "a"~1..2\n!b: "b".."c"', "abcxX"),
        ('start: "(" start* ")" | NAME // a comment\nNAME: /a+b?/i\n%ignore " "', "( )aB"),
        ("start: S+\n%import common.ESCAPED_STRING -> S", '"\\a\n'),
        ('start: (NUMBER "x")+\n%import common (NUMBER, WS)\n%ignore WS', "1.e x"),
        ('start: "a" "a"?\n%ignore COMMENT\nCOMMENT: "<" /.*?/ ">"', "a<> "),
        (r'start: /"(?!a).+?"/ | "\\" "\n" | "\a" | /\//', '"\\a\n/'),
        ('start: V\nV: ESCAPED_STRING | "in" | "inn" | INT\n%import common (ESCAPED_STRING, INT)', '"in1'),
        ('start: e\ne: e "+" e | "-" e | _D\n_D: "1" | "1" "1"', "1+-"),
        ("start: TAG+\nTAG: /<.*b*?>/", "<>b"),
        ('start: /".*?"i?/', '"ia'),
        ('start: T "b"?\nT: "a" | A | "ab"\nA: /a.*?c/', "abc"),
        (r"start: /a.*?\b./ | /(?!ab).+?(?<!a)b/", "ab "),
    ],
)
def test_lark_itself_reads_a_grammar_the_same_way(text, letters):
    assert agreed_with_lark(text, letters) != []


def agreed_with_lark(text, letters):
    texts = ["".join(found) for length in range(5) for found in itertools.product(letters, repeat=length)]
    expected = parsed_by_lark(text, texts)
    assert allowed(pg.Grammar(text), texts) == expected, text
    return expected


def random_pattern(rng, depth):
    kind = rng.choice(["atom"] + ["sequence", "sequence", "choice", "repeat", "repeat"] * (depth > 0))
    if kind == "atom":
        return rng.choice(["a", "b", "c", ".", "[ab]", ".(?<=a)", "(?!ab).."])
    if kind == "repeat":
        sign = rng.choice(["*", "+", "?", "{1,2}", "{2,}"]) + rng.choice(["", "?"])
        return f"(?:{random_pattern(rng, depth - 1)}){sign}"
    parts = [random_pattern(rng, depth - 1) for _ in range(2)]
    return "".join(parts) if kind == "sequence" else f"(?:{'|'.join(parts)})"


def random_lazy_terminal(rng):
    """Its lazy repeat may stand anywhere, and it may have a second alternative. Lark takes none that may be empty."""
    parts = [random_pattern(rng, 2), f"(?:{random_pattern(rng, 2)}){rng.choice('*+?')}?", rng.choice("abc.")]
    rng.shuffle(parts)
    patterns = ["".join(parts), f"a{random_pattern(rng, 2)}"][: rng.randint(1, 2)]
    rng.shuffle(patterns)
    return "start: T\nT: " + " | ".join(f"/{pattern}/" for pattern in patterns)


def test_lark_itself_ends_a_lazy_terminal_at_the_same_places():
    languages = [agreed_with_lark(random_lazy_terminal(random.Random(seed)), "abc") for seed in range(40)]
    assert sum(map(bool, languages)) > 30
    assert pg.Grammar("start: TAG\nTAG: /<.*b*?>/").matches("<a>c>")


@pytest.mark.parametrize(
    ("text", "yes", "no"),
    [
        (r'root ::= "\x41\u00e9\U0001F99C\"\\" [\]\-a-] .', ['Aé🦜"\\]\n', 'Aé🦜"\\-x'], ['Aé🦜"\\bx']),
        ('root ::= "a"{2} "b"{ 1, } ("#" # not text\n)?', ["aab", "aabb#"], ["ab", "aa"]),
        ('root ::= | "a" |\n  "b"\n  | x-1\nx-1 ::= [^]', ["", "a", "b", "\n"], ["ab"]),
        ('root ::= "one\ntwo"', ["one\ntwo"], ["one two"]),
        ('root ::= "(" root ")" | "é"+ "è"', ["(ééè)"], ["(è)"]),
        ("start: 'a'{1,2} my-rule\nmy-rule: /b*/\n%llguidance {}", ["aab", "a"], ["aaa"]),
    ],
)
def test_syntax(text, yes, no):
    assert allowed(pg.Grammar(text), yes + no) == yes


@pytest.mark.parametrize("dress", ["\ufeff{}", "```gbnf\n{}\n```\n", "\n    {}  \n\n", "# root: a remark\n{}"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ['root ::= "a" b # b\nb ::= "b"', 'start: "a" b // b\nb: "b"'])
def test_a_grammar_as_people_save_it(dress, newline, text):
    grammar = pg.Grammar(dress.format(text).replace("\n", newline))
    assert (grammar.samples(), grammar.diagnostics) == (["ab"], ())


def test_a_string_in_a_json_grammar_stays_one_lexeme():
    """One character to a lexeme would be right too, and would make each mask inside a string far slower."""
    form = GrammarSource((DATA / "query.gbnf").read_text("utf-8"), "gbnf").language(Limits()).form
    lexemes = [line for line in grammar_of(form).splitlines() if line.startswith("T") and r"\x{10ffff}" in line]
    assert lexemes and all("{0,}" in line for line in lexemes)


def test_recursion_at_either_end_needs_no_stack():
    grammar = pg.Grammar('root ::= root "+" n | "-" root | n\nn ::= [0-9] n?')
    assert (grammar.engine, allowed(grammar, ["--1+23", "1+-2"])) == ("outlines", ["--1+23"])
