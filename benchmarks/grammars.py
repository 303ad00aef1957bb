"""A grammar's feedback as it is typed, and what its masks and stack cost in a step of the real model."""

import statistics
import time

import playground as pg
from playground.constraints.isolation import warm_up
from playground.constraints.kinds import start_cursor
from playground.decoding.stacks import StepStacks
from playground.results.trace import Step
from playground.ui.generate.constraint_field import check, preview
from tests.support import DATA, SMOL

QUERY = (DATA / "query.gbnf").read_text("utf-8")
PROSE = "the quick brown fox jumps over the lazy dog " * 5
RECORD = '{"name": "Maya Chen", "tags": ["biology", 21]}'
# A grammar, the text that leads to the depth wanted, and the text that is timed there.
WORK = {
    "30 rules": (QUERY, "SELECT ", f'name, SUM(price * 1.2) FROM sales WHERE note = "{PROSE}" AND who = {RECORD};'),
    "30 rules, 50 brackets deep": (QUERY, "SELECT " + "[" * 50, f'{RECORD}, "{PROSE}", {RECORD}' + "]" * 20),
    "(?R), 50 braces deep": (r'start: "{" (/[^{}\n\r]/ | start)* "}"', "{" * 50, f"{PROSE}{RECORD}" + "}" * 20),
    "A lexeme that must be split": ('root ::= [a-z ]+ "s" | "(" root ")"', "(" * 50, PROSE),
}


def feedback() -> None:
    """Each round changes a rule, so nothing comes from a cache."""
    seconds = []
    for number in range(21):
        request = {"values": {"kind": "Grammar", "grammar": QUERY.replace("DISTINCT", f"D{number}")}, "thorough": False}
        started = time.perf_counter()
        assert "dp-samples" in check(request)["html"]
        checked = time.perf_counter()
        preview(request)
        seconds.append((checked - started, time.perf_counter() - started))
    for title, times in zip(
        ("Diagnostics and samples", "With the pictures"), zip(*seconds[1:], strict=True), strict=True
    ):
        print(f"{title}: median {1000 * statistics.median(times):.0f} ms, slowest {1000 * max(times):.0f} ms")


def share_of_a_step(model, title: str, source: str, lead: str, text: str) -> None:
    """The model is fed the text a token at a time. The stack is counted twice: as streamed, and as settled."""
    grammar, vocabulary, context = pg.Grammar(source), model.vocabulary, model.context(private=True)
    cursor, stacks = start_cursor(grammar, vocabulary), StepStacks([grammar])
    tokens, steps, spent = vocabulary.spell(lead.encode()), [], {"model": 0.0, "masks": 0.0, "stack": 0.0}

    def timed(part, work, *arguments):
        started = time.perf_counter()
        result = work(*arguments)
        spent[part] += time.perf_counter() - started
        return result

    def step_of(piece: str) -> Step:
        return Step(0, piece, "sampled", 0, 0, 0, 0, 0, None, None, (), constraint=0)

    cursor.skip(lead.encode())
    stacks.streamed(step_of(lead))
    context.logits(tokens)
    for token in vocabulary.spell(text.encode()):
        assert timed("masks", cursor.allowed)[token]
        timed("masks", cursor.advance, token)
        steps.append(timed("stack", stacks.streamed, step_of(vocabulary.tokens[token].decode())))
        timed("model", context.logits, tokens := [*tokens, token])
    timed("stack", StepStacks([grammar]).settled, [step_of(lead), *steps])
    each = ", ".join(f"{part} {1000 * seconds / len(steps):.1f} ms" for part, seconds in spent.items())
    share, deepest = 1 - spent["model"] / sum(spent.values()), max(len(step.stack) for step in steps)
    print(f"{title}: {each}; {share:.1%} of a step; up to {deepest} rules open", flush=True)


warm_up()
feedback()
smol = pg.load(SMOL, device="cpu")
for name, work in WORK.items():
    share_of_a_step(smol, name, *work)
