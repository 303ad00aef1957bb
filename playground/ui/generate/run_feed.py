"""A run as the page gets it: the view's messages, with what it takes to save the run or make another from it."""

import json
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import fields
from typing import Any

from playground.callers import Cancelled
from playground.decoding.plan import Plan
from playground.decoding.replay import in_budget
from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.models.protocol import Model
from playground.results.saving import FORMAT, VERSION, trace_from_json
from playground.results.trace import Trace
from playground.server.service import Press, Service
from playground.server.shared_runs import SharedRun
from playground.ui.tab import Work
from playground.views.feed import Feed, Message, end_message, origin, trace_messages

# Each update costs the server and the browser time that the model could use, when they share a small machine.
_SECONDS_BETWEEN_UPDATES = 0.5
_KNOWN_AT_START = ("prompt", "model", "settings", "constraints")
_KNOWN_AT_END = tuple(field.name for field in fields(Trace) if field.name not in (*_KNOWN_AT_START, "steps"))


class RunFeed:
    def __init__(self, service: Service) -> None:
        self.service = service

    def recorded(self, trace: Trace, **extra: Any) -> list[Message]:
        *messages, end = trace_messages(trace, saved=_saved(trace, _KNOWN_AT_START), **extra)
        entry = self.service.models.entry(trace.model["name"], str(trace.model.get("dtype")))
        return [*messages, end | self._actions(trace, entry.model if entry else None)]

    def stream(self, joining: AbstractContextManager[SharedRun], model: Model, press: Press, **extra: Any) -> Work:
        with joining as run:
            trace, sent, last_update, pending = run.trace, 0, 0.0, list[Message]()
            feed, made = Feed(trace.constraints), origin(trace.settings["prompt"], trace.constraints)
            yield {"messages": list(feed.start(origin=made, saved=_saved(trace, _KNOWN_AT_START), **extra))}
            with suppress(Cancelled):  # Stop, while a step was waiting for its pass
                for step in run:
                    if step.round >= len(trace.rounds):
                        trace = run.trace
                    pending += feed.step(step, trace.rounds[step.round].kind)
                    sent += 1
                    if press.wants_stop:
                        break
                    if time.monotonic() - last_update > _SECONDS_BETWEEN_UPDATES:
                        yield {"messages": pending}
                        pending, last_update = [], time.monotonic()
            trace = run.trace
        # Someone else reading the same run may have got further before this visitor stopped.
        for step in trace.steps[sent:]:
            pending += feed.step(step, trace.rounds[step.round].kind)
        settled = feed.settled()
        end = end_message(trace, select=extra.get("select"), **self._actions(trace, model, bool(settled)))
        yield {"messages": [*pending, *settled, end]}

    def _actions(self, trace: Trace, model: Model | None, with_stacks: bool = False) -> Message:
        """`with_stacks` is for a run whose steps were sent with the stacks of another reading."""
        is_cut_off = trace.finish_reason == "max_tokens" and trace.constraints
        offer = self._budget_offer(trace, model) if is_cut_off else None
        stacks = {"stacks": [step.stack for step in trace.steps]} if with_stacks else {}
        return {"run": self.service.runs.keep(trace), "saved": _saved(trace, _KNOWN_AT_END, **stacks), "budget": offer}

    def _budget_offer(self, trace: Trace, model: Model | None) -> Message:
        """A button's label, or the reason why there is none. How many tokens it takes depends on the model."""
        if not all(record.automaton for record in trace.constraints):
            return {"reason": "“Finish in budget” needs a state machine to measure, and llguidance has none."}
        if model is None:
            return {"label": "Finish in budget"}
        try:
            self.service.policy.check_settings(settings := in_budget(model, trace))
            Plan(model, settings)
        except PlaygroundError as error:
            return {"reason": f"It can't be finished in budget. {error}".replace("max_tokens", "“Max tokens”")}
        needs_more = settings.max_tokens > trace.settings["max_tokens"]
        return {"label": "Finish in budget" + f", with the {settings.max_tokens:,} tokens that it needs" * needs_more}


def _saved(trace: Trace, names: tuple[str, ...], **more: Any) -> str:
    """Part of the saved form. It travels as text, since a script would round long numbers and reorder keys."""
    return json.dumps({name: getattr(trace, name) for name in names} | more, default=vars, separators=(",", ":"))


def trace_held(start: str, steps: list[Message], end: str | None) -> Trace:
    """The run that a browser holds. One that broke off has no end, and is taken as stopped after its last step."""
    seen = {step["round"]: step["roundKind"] for step in steps}
    # A round with no step was thinking that ended at once, or an answer that did.
    count = min(max(seen, default=0), current_limits().tries + 1) + 1
    kinds = {number: seen.get(number, steps[0]["roundKind"] if steps else "answer") for number in range(count)}
    own = [step for step in steps if step["cause"] not in ("continuation", "answer_prefix")]
    rounds = [{"text": "".join(s["text"] for s in own if s["round"] == n), "kind": kind} for n, kind in kinds.items()]
    so_far = {"text": "".join(step["text"] for step in steps), "rounds": rounds, "notes": ["The run broke off."]}
    unfinished: Message = {"value": None, "finish_reason": "cancelled", "valid": False, "choices": {}, **so_far}
    data = {"format": FORMAT, "version": VERSION, "steps": steps} | json.loads(start)
    data |= json.loads(end) if end else unfinished
    for step, stack in zip(steps, data.pop("stacks", ()), strict=False):
        step["stack"] = stack
    return trace_from_json(json.dumps(data), "This run")
