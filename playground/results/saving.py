"""The saved form of a run: JSON with a format name and a version. docs/api.md describes it."""

import json
import math
import os
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from playground.errors import PlaygroundError
from playground.files import read_bytes
from playground.results.outcomes import Outcomes
from playground.results.scores import Scores
from playground.results.trace import Trace

FORMAT = "decoding-playground-trace"
VERSION = 1

_Edge = tuple[int, int, str, bool]


def trace_to_dict(trace: Trace) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **asdict(trace, dict_factory=_saved_fields)}


def _saved_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Inside a run, scores have no notes of their own. A stack and rules are written only where there are some."""
    data = {name: value for name, value in pairs if value or name not in ("stack", "rules")}
    return {name: value for name, value in data.items() if name != "notes"} if "elsewhere" in data else data


def scores_to_dict(scores: Scores) -> dict[str, Any]:
    winners = {"best": scores.best, "best_per_char": scores.best_per_char}
    return {**winners, "coverage": scores.coverage, "expected_value": scores.expected_value, **asdict(scores)}


def scores_from_dict(data: dict[str, Any]) -> Scores:
    scores: Scores = _adapter(Scores).validate_python(data)
    return scores


def outcomes_from_dict(data: dict[str, Any]) -> Outcomes:
    outcomes: Outcomes = _adapter(Outcomes).validate_python(data)
    return outcomes


def trace_to_json(trace: Trace) -> str:
    return json.dumps(trace_to_dict(trace), ensure_ascii=False, separators=(",", ":"))


def load_trace(path: str | os.PathLike[str]) -> Trace:
    return trace_from_json(read_bytes(Path(path)), Path(path).name)


def trace_from_json(content: str | bytes, name: str) -> Trace:
    try:
        data = json.loads(content, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise PlaygroundError(f"{name} is damaged, or is not a saved run: it is not JSON ({error}).") from error
    return trace_from_dict(data, name)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def trace_from_dict(data: Any, name: str) -> Trace:
    if not isinstance(data, dict) or data.get("format") != FORMAT or type(data.get("version")) is not int:
        raise PlaygroundError(f"{name} is not a run saved by the Decoding Playground.")
    if data["version"] > VERSION:
        raise PlaygroundError(
            f"{name} was saved by a newer Decoding Playground (format version {data['version']}; this one reads up to "
            f"{VERSION}). Upgrade to open it."
        )
    try:
        trace: Trace = _adapter(Trace).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise PlaygroundError(f"{name} is damaged at {'/'.join(map(str, first['loc']))}: {first['msg']}.") from None
    try:
        is_whole = _is_consistent(trace)
    except (ValidationError, LookupError, TypeError):
        is_whole = False
    if not is_whole:
        raise PlaygroundError(f"{name} is damaged: its steps, rounds and state machines don't fit together.")
    return trace


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _is_consistent(trace: Trace) -> bool:
    """Whether every index that a view follows points at something."""
    moves = [_moves(record.automaton) if record.automaton else set() for record in trace.constraints]
    every_scores = [*trace.choices.values(), *(r.scores for r in trace.rounds if r.scores)]
    return (
        "".join(step.text for step in trace.steps) == trace.text
        and all(0 <= step.round < len(trace.rounds) for step in trace.steps)
        and all(step.constraint is None or 0 <= step.constraint < len(moves) for step in trace.steps)
        and all(set(zip(s.path, s.path[1:], strict=False)) <= moves[s.constraint or 0] for s in trace.steps if s.path)
        and all(isinstance(record.spec[name], str) for record in trace.constraints for name in ("kind", "source"))
        and all(map(_is_a_tree, every_scores))
        and isinstance(trace.model["name"], str)
    )


def _moves(automaton: dict[str, Any]) -> set[tuple[int, int]]:
    moves = {(source, target) for source, target, _, _ in _adapter(list[_Edge]).validate_python(automaton["edges"])}
    states = {state for move in moves for state in move} | {0}
    count, accepting = automaton["states"], automaton["accepting"]
    if sorted(states) != list(range(len(states))) or len(states) != count or not states >= set(accepting):
        raise LookupError
    return moves


def _is_a_tree(scores: Scores) -> bool:
    return bool(scores.options) and all(-1 <= branch.parent < index for index, branch in enumerate(scores.tree))
