"""A result as the messages that the view reads: a start, the steps with their drawings, and an end.

The page sends them as they happen. A saved page and a notebook send them all at once.
"""

import html
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from playground.constraints.kinds import kind_of
from playground.constraints.rules.rounds import RunStacks
from playground.constraints.rules.stack import Stack
from playground.plural import plural
from playground.results.explanation import Explanation
from playground.results.findings import findings, scores_notes
from playground.results.scores import Scores
from playground.results.trace import ConstraintRecord, Step, Trace
from playground.views import charts
from playground.views.diagnosis import explanation_html
from playground.views.diagram import Diagram, Place
from playground.views.machine_svg import machine_svg
from playground.views.pictures import Pictures, stack_data
from playground.views.text import excerpt, prose
from playground.views.tree_svg import MOST_OPTIONS, tree_svg

Message = dict[str, Any]

_MOST_FIELDS = 24
_ENDINGS = {"complete": "complete", "max_tokens": "cut off", "dead_end": "dead end", "cancelled": "stopped"}


class Feed:
    def __init__(self, constraints: Sequence[ConstraintRecord], skips: str = "") -> None:
        """`skips` are characters that the text may hold where its rules have no place for them."""
        self.constraints, self.pictures = constraints, list(map(Pictures, constraints))
        self.diagrams = [pictures.diagram for pictures in self.pictures]
        self._stacks = RunStacks([pictures.rules for pictures in self.pictures], skips)
        self._sent: list[Stack] = []
        self._drawings: list[tuple[int, set[int], set[int]]] = []  # constraint, nodes, edges
        self._place = Place()

    def start(self, **extra: Any) -> Iterator[Message]:
        listed = [
            {"spec": record.spec, "note": prose(drawn.note), "hasMachine": bool(drawn.diagram)}
            | {"rules": drawn.rules_data(), "opensOnRules": drawn.opens_on_rules}
            for record, drawn in zip(self.constraints, self.pictures, strict=True)
        ]
        is_json = any(kind_of(c.spec).writes_json for c in self.constraints)
        yield {"type": "start", "constraints": listed, "isJson": is_json, "figure": charts.allowed_figure(), **extra}
        if self.diagrams and (diagram := self.diagrams[0]):
            yield self._draw(0, diagram, [])

    def step(self, step: Step, round_kind: str) -> Iterator[Message]:
        data = {**vars(step), "candidates": list(map(vars, step.candidates)), "roundKind": round_kind}
        yield from self.placed(data, step.constraint, step.path)

    def placed(self, step: Message, constraint: int | None, path: Sequence[int]) -> Iterator[Message]:
        """The step, with the edges that it lights, after a drawing that holds them if there is none yet."""
        if constraint is not None and path and (diagram := self.diagrams[constraint]):
            before = Place(path[0]) if path[0] in diagram.nodes else self._place
            edges, self._place = diagram.follow(path, before)
            holding = (
                i
                for i, (c, nodes, drawn) in enumerate(self._drawings)
                if c == constraint and self._place.node in nodes and drawn >= set(edges)
            )
            if (number := max(holding, default=None)) is None:
                number = len(self._drawings)
                yield self._draw(constraint, diagram, edges)
            places = [_place_data(diagram, place) for place in (before, self._place)]
            step = step | {"drawing": number, "edges": edges, "places": places}
        self._stacks.read(step["round"], constraint, step["text"])
        self._sent.append(stack := self._stacks.latest())
        yield {"type": "step", **step, **(stack_data(stack) if stack.frames else {})}

    def settled(self) -> list[Message]:
        """The stacks that differ from those sent, now that the whole text is known."""
        pairs = enumerate(zip(self._sent, self._stacks.stacks(), strict=True))
        changed = [[index, stack_data(stack)] for index, (sent, stack) in pairs if stack != sent]
        return [{"type": "stacks", "stacks": changed}] if changed else []

    def _draw(self, constraint: int, diagram: Diagram, lit: list[int]) -> Message:
        nodes, edges = diagram.around(self._place.node, lit)
        self._drawings.append((constraint, nodes, set(edges)))
        caption = self.pictures[constraint].note
        if len(nodes) < len(diagram.nodes) or len(edges) < len(diagram.edges):
            hidden = len(diagram.nodes) - len(nodes)
            caption += f" Only this step's neighbourhood is drawn: {hidden:,} more nodes are hidden."
        if len(diagram.nodes) < diagram.states:
            is_json = kind_of(self.constraints[constraint].spec).writes_json
            caption += f" Runs of characters{', escapes and optional spaces' * is_json} are folded into edges."
        svg = machine_svg(diagram, nodes, edges)
        return {"type": "drawing", "constraint": constraint, "svg": svg, "caption": caption}


def _place_data(diagram: Diagram, place: Place) -> Message:
    """`name` has only the numbers that are drawn. On an edge, `share` says how far along it the text is."""
    if place.edge is None:
        return {"node": place.node, "name": f"{place.node}{'⋯' * bool(place.edges)}", "isPast": bool(place.edges)}
    edge, written = diagram.edges[place.edge], diagram.written(place)
    share = len(written) / len(edge.label) if edge.is_literal else 0.5
    return {"edge": place.edge, "name": f"{edge.source}⋯{edge.target}", "written": written, "share": share}


def origin(prompt: Any, constraints: Sequence[ConstraintRecord]) -> str:
    """What made a result, in a line of HTML."""
    text = prompt[-1].get("content") if isinstance(prompt, list) and prompt and isinstance(prompt[-1], dict) else prompt
    sources = [f"<code>{html.escape(excerpt(record.spec['source'], 60))}</code>" for record in constraints]
    subject = "The output" if text is None else f"<bdi>“{html.escape(excerpt(str(text), 60))}”</bdi>"
    return f"{subject} under {', then '.join(sources) or 'no constraint'}"


def end_message(trace: Trace, **extra: Any) -> Message:
    counts = {kind: sum(step.kind == kind for step in trace.steps) for kind in ("forced", "injected")}
    kinds = "".join(f", {count:,} {kind}" for kind, count in counts.items() if count)
    facts = [f"{plural(len(trace.steps), 'token')}{kinds}"]
    if len(trace.rounds) > 1:
        facts.append(f"{len(trace.rounds)} rounds")
    if trace.seconds and trace.steps:
        facts.append(f"{len(trace.steps) / trace.seconds:.0f} tok/s")
    if trace.settings.get("temperature"):
        facts.append(f"seed {trace.seed}")
    facts.append(f"{str(trace.model['name']).rstrip('/').rpartition('/')[2]}, {trace.model.get('dtype')}")
    probes = [(number, round_.scores) for number, round_ in enumerate(trace.rounds) if round_.scores]
    fields = list(trace.choices.items())
    badges = [_badge(_ENDINGS[trace.finish_reason], trace.finish_reason == "complete")]
    if trace.constraints:
        badges.append(_badge("valid" if trace.valid else "not valid", trace.valid))
    return {
        "type": "end",
        "badges": badges,
        "shortfall": None if trace.finish_reason == "complete" else _ENDINGS[trace.finish_reason],
        "facts": facts,
        "findings": [{"html": prose(finding.message), "step": finding.step} for finding in findings(trace)],
        "text": trace.text,
        "json": None if trace.value is None else json.dumps(trace.value, indent=2, ensure_ascii=False),
        "prompt": trace.prompt,
        "roundCount": len(trace.rounds),
        "fields": [{"pointer": pointer or "/", **scores_data(scores)} for pointer, scores in fields[:_MOST_FIELDS]],
        "moreFields": max(0, len(fields) - _MOST_FIELDS),
        "probe": _probe_data(probes) if probes else None,
        **extra,
    }


def _badge(text: str, good: bool) -> Message:
    return {"text": text, "good": good}


def _probe_data(probes: list[tuple[int, Scores]]) -> Message:
    rows = [
        {"round": number + 1, "best": s.best, "prob": max(o.prob for o in s.options), "coverage": s.coverage}
        for number, s in probes
    ]
    changed = len({row["best"] for row in rows}) > 1
    note = "The leading answer changed." if changed else f"The leading answer stayed `{probes[0][1].best}` throughout."
    return {"figure": charts.probe_figure(probes), "rows": rows, "note": prose(note)}


def scores_data(scores: Scores) -> Message:
    count = len(scores.options)
    return {
        "best": scores.best,
        "coverage": scores.coverage,
        "expected": scores.expected_value,
        "notes": [prose(note) for note in scores_notes(scores)],
        "figure": charts.bars_figure(scores),
        "barsHidden": max(0, count - charts.MOST_BARS),
        "tree": tree_svg(scores),
        "treeHidden": max(0, count - MOST_OPTIONS),
        "options": [asdict(option) for option in scores.options],
        "prompt": scores.prompt,
    }


def trace_messages(trace: Trace, **extra: Any) -> list[Message]:
    feed = Feed(trace.constraints)
    start = list(feed.start(origin=origin(trace.settings.get("prompt", trace.prompt), trace.constraints), **extra))
    steps = [message for step in trace.steps for message in feed.step(step, trace.rounds[step.round].kind)]
    return [*start, *steps, *feed.settled(), end_message(trace)]


def explanation_messages(explanation: Explanation, **extra: Any) -> list[Message]:
    is_json = kind_of(explanation.constraint.spec).writes_json
    feed, offset, blamed = Feed([explanation.constraint], skips=" \t\r\n" * is_json), 0, None
    messages, has_left = (
        list(
            feed.start(
                explains=True,
                isServers=any(t.prob is not None for t in explanation.tokens),
                origin=origin(None, feed.constraints),
                **extra,
            )
        ),
        False,
    )
    for index, token in enumerate(explanation.tokens):
        kind = (
            "blocked"
            if token.reason
            else "unchecked"
            if has_left or (token.allowed is None and not (token.prob is not None and token.text))
            else "pasted"
        )
        has_left = has_left or bool(token.reason)
        messages += feed.placed(
            {**vars(token), "kind": kind, "round": 0, "constraint": 0, "logprobs": explanation.logprobs}, 0, token.path
        )
        if explanation.position is not None and offset <= explanation.position:
            blamed = index
        offset += len(token.text)
    position = len(explanation.text) if explanation.position is None else explanation.position
    end = {
        "badges": [_badge(explanation.verdict.replace("_", " "), explanation.valid)],
        "facts": [f"{len(explanation.text):,} characters"],
        "findings": [{"html": prose(explanation.message), "step": blamed}],
        "diagnosis": explanation_html(explanation),
        "pasted": [explanation.text[:position], explanation.text[position:]],
    }
    return [*messages, *feed.settled(), {"type": "end", "select": blamed, **end}]
