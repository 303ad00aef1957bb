"""Diagnostics, scores and reports as plain text, for the command line."""

import sys

from playground.constraints.charsets import visible
from playground.constraints.stock.portability import Portability
from playground.errors import Diagnostic
from playground.results.explanation import Explanation
from playground.results.findings import scores_notes
from playground.results.outcomes import Outcomes, as_range
from playground.results.scores import Scores
from playground.views.diagnosis import AGREES_MEANS, CAUSES, examples_of
from playground.views.feedback import marked_span

_AROUND = 40
_LONGEST_MARK = 60
_MOST_OUTPUTS = 20


def printable(text: str) -> str:
    """Control characters in a model's or a user's text must not drive the terminal."""
    if not sys.stdout.isatty():
        return text
    return "".join(visible(c) if c not in "\n\t" and (c < " " or "\x7f" <= c <= "\x9f") else c for c in text)


def diagnostic_text(source: str, diagnostic: Diagnostic) -> str:
    lines = [f"{diagnostic.severity}: {diagnostic}"]
    if span := marked_span(source, diagnostic):
        start, end = span
        before = visible(source[:start].rpartition("\n")[2][-_AROUND:])
        marked = visible(source[start:end].partition("\n")[0][:_LONGEST_MARK])
        is_cut = "\n" in source[start:end] or end - start > _LONGEST_MARK
        after = "" if is_cut else visible(source[end:].partition("\n")[0][:_AROUND].rstrip("\r"))
        lines += [f"    {before}{marked}{after}", "    " + " " * len(before) + "^" * max(1, len(marked))]
    if diagnostic.fix is not None:
        lines.append(f"    {diagnostic.fix_label}: {printable(diagnostic.fix)}")
    if diagnostic.grammar == source:
        lines.append("    Give it to --grammar.")
    elif diagnostic.grammar is not None:
        lines.append(f"    To any depth, with --grammar: {printable(diagnostic.grammar)}")
    return "\n".join(lines)


def explanation_text(explanation: Explanation) -> str:
    lines = [f"{explanation.verdict}: {explanation.message}"]
    if not explanation.valid:
        lines.append(f"{f'Cause: {CAUSES[explanation.cause]}. ' if explanation.cause else ''}{explanation.remedy}")
    lines += [f"  - {problem.message}." for problem in explanation.problems if len(explanation.problems) > 1]
    lines += [f"Still open: {alternative}" for alternative in explanation.alternatives]
    return "\n".join([*lines, *explanation.notes])


def engines_text(verdicts: dict[str, Portability]) -> str:
    lines = []
    for engine, found in verdicts.items():
        lines.append(f"{f'{engine} {found.version}' if found.version else engine}: {found.verdict}. {found.message}")
        lines += [f"    {verb} {text or '(the empty text)'}" for verb, text in examples_of(found)]
        lines += [f"    Its policy: {' '.join(found.policies)}"] * bool(found.policies)
    return "\n".join([*lines, AGREES_MEANS] if lines else [])


def scores_text(scores: Scores) -> str:
    table = scores.to_frame().to_string(index=False, float_format="{:.4f}".format)
    summary = f"Best: {visible(scores.best)}. Coverage {scores.coverage:.1%}."
    if scores.expected_value is not None:
        summary += f" Expected value {scores.expected_value:.4g}."
    return printable("\n".join([table, summary, *scores_notes(scores)]))


def outcomes_text(outcomes: Outcomes) -> str:
    rows = [
        (as_range(o.prob_low, o.prob_high), as_range(o.masked_low, o.masked_high), visible(repr(o.text)))
        for o in outcomes.outputs[:_MOST_OUTPUTS]
    ]
    table = [f"{prob:>16} {masked:>16}  {text}" for prob, masked, text in [("prob", "masked", "text"), *rows]]
    more = [f"{hidden:,} more are in --json."] if (hidden := len(outcomes.outputs) - len(rows)) else []
    return printable("\n".join([*outcomes.summary(), *(table if rows else []), *more]))


def confusion_lines(confusion: dict[str, dict[str, int]]) -> list[str]:
    if not confusion:
        return []
    header = ["true / best", *confusion]
    rows = [[label, *map(str, counts.values())] for label, counts in confusion.items()]
    width = max(map(len, header)) + 1
    return ["".join(visible(cell).rjust(width) for cell in row) for row in [header, *rows]]
