"""What the run view is sent. Each update is JSON Lines: a header, and the run's messages from some index on."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from playground.decoding.replay import branch_stream
from playground.decoding.settings import Settings
from playground.diagnosis.explain import explain
from playground.errors import ConstraintError, PlaygroundError
from playground.results.trace import Trace
from playground.server.service import Service, Visitor, message_for
from playground.server.shared_runs import SharedRun
from playground.ui.components import lines
from playground.ui.generate.form import MODES, Form
from playground.views.feed import Feed, Message, end_message, explanation_messages, trace_messages

# Each update costs the server and the browser time that the model could use, when they share a small machine.
_SECONDS_BETWEEN_UPDATES = 0.5
_REPEATED = 4


def notice(text: str, is_error: bool = False) -> str:
    """A line above the view, which leaves the view as it is."""
    return lines([{"type": "notice", "text": text, "isError": is_error, "nonce": secrets.token_hex(4)}])


class _Updates:
    """One run's messages. The browser may miss an update, so each repeats the last few, and the final one has all."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self._nonce, self._lines, self._starts = secrets.token_hex(4), list[str](), deque([0], maxlen=_REPEATED)
        self.add(messages)

    def add(self, messages: Iterable[Message]) -> None:
        self._lines += (lines([message]) for message in messages)

    def recent(self) -> str:
        update = self.since(self._starts[0])
        self._starts.append(len(self._lines))
        return update

    def since(self, index: int = 0) -> str:
        return lines([{"type": "run", "nonce": self._nonce, "index": index}]) + "".join(self._lines[index:])


class RunFeed:
    def __init__(self, service: Service) -> None:
        self.service = service

    def recorded(self, trace: Trace, label: str, **extra: Any) -> str:
        *messages, end = trace_messages(trace, label=label, **extra)
        return _Updates([*messages, end | self._actions(trace)]).since()

    def submit(self, form: Form, model: str, dtype: str, visitor: Visitor) -> Iterator[str]:
        if form.mode == MODES[1]:
            return self._guarded(lambda: self._explain(form, model))
        return self._guarded(lambda: self._run(form.settings(), model, dtype, visitor, "run"))

    def act(self, request: Any, visitor: Visitor) -> Iterator[str]:
        """Make a new run from a kept one: a branch, the same without its constraint, or the same finished in budget."""

        def updates() -> Iterator[str]:
            trace = self.service.runs.kept(request["run"])
            settings, (name, dtype) = self.service.settings_of(trace), self.service.model_of(trace)
            if request["action"] == "unconstrained":
                continuation = settings.continuation and replace(settings.continuation, constraint=None)
                free = replace(settings, constraint=None, continuation=continuation, finish_in_budget=False)
                yield from self._run(free, name, dtype, visitor, "no constraint")
            elif request["action"] == "budget":
                yield from self._run(replace(settings, finish_in_budget=True), name, dtype, visitor, "in budget")
            else:
                yield from map(notice, self.service.loading(name, dtype, visitor))
                model, step = self.service.model(name, dtype), request["step"]
                run = self.service.runs.join(None, lambda: branch_stream(model, trace, step, request["token"]))
                yield from self._stream(run, visitor, f"branch at {step}", select=step)

        return self._guarded(updates)

    def _guarded(self, updates: Callable[[], Iterator[str]]) -> Iterator[str]:
        try:
            yield from updates()
        except ConstraintError:
            yield notice("The constraint has an error, which is shown under its field.", is_error=True)
        except Exception as error:
            yield notice(message_for(error), is_error=True)

    def _run(self, settings: Settings, name: str, dtype: str, visitor: Visitor, label: str) -> Iterator[str]:
        self.service.policy.check_settings(settings)
        yield from map(notice, self.service.loading(name, dtype, visitor))
        yield from self._stream(self.service.run(self.service.model(name, dtype), settings), visitor, label)

    def _stream(
        self, joining: AbstractContextManager[SharedRun], visitor: Visitor, label: str, **at_end: Any
    ) -> Iterator[str]:
        with joining as run:
            feed = Feed(run.trace.constraints)
            updates, sent, last_update = _Updates(feed.start(label=label)), 0, 0.0
            yield updates.recent()
            for step in run:
                updates.add(feed.step(step))
                sent += 1
                if visitor.wants_stop:
                    break
                if time.monotonic() - last_update > _SECONDS_BETWEEN_UPDATES:
                    yield updates.recent()
                    last_update = time.monotonic()
            trace = run.trace
        # Someone else reading the same run may have got further before this visitor stopped.
        updates.add(message for step in trace.steps[sent:] for message in feed.step(step))
        updates.add([end_message(trace, **self._actions(trace), **at_end)])
        yield updates.since()

    def _actions(self, trace: Trace) -> Message:
        has_machines = bool(trace.constraints) and all(record.automaton for record in trace.constraints)
        return {
            "run": self.service.runs.keep(trace),
            "offersBudget": trace.finish_reason == "max_tokens" and has_machines,
            "offersUnconstrained": bool(trace.constraints),
        }

    def _explain(self, form: Form, picked: str) -> Iterator[str]:
        if (constraint := replace(form, strict=False).constraint()) is None:
            raise PlaygroundError("Pick the regex or schema that the output should have met.")
        self.service.policy.check("characters of output", len(form.pasted), "public_pasted_chars")
        if form.split_pasted:
            yield notice("Fetching the model's tokenizer…")
        explanation = explain(form.pasted, constraint, self.service.model_name(picked) if form.split_pasted else None)
        yield _Updates(explanation_messages(explanation)).since()
