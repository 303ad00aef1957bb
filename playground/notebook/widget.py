"""The widget behind `show`. It runs the page's view code, and talks to it over the kernel's own channel."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from playground.callers import Caller, Cancelled, check_cancelled
from playground.constraints.constraint import Constraint
from playground.constraints.kinds import kind_of
from playground.constraints.regex.kind import Regex
from playground.decoding.driver import Stream
from playground.decoding.replay import StepInspector, branch_stream
from playground.decoding.settings import Settings
from playground.errors import ConstraintError, PlaygroundError
from playground.models.protocol import Model
from playground.results.trace import Trace
from playground.views.feed import trace_messages
from playground.views.feedback import diagnostics_html
from playground.views.pages import plotly_script, view_script, view_style
from playground.views.text import for_script

Message = dict[str, Any]

_KEPT_RUNS = 6


def _asset(name: str) -> str:
    return files("playground.notebook").joinpath(name).read_text(encoding="utf-8")


class TraceWidget(anywidget.AnyWidget):
    """`trace` is the run on show, and `history` holds the last few."""

    _esm = view_script() + _asset("widget.js")
    _css = view_style() + _asset("widget.css")
    _shown = traitlets.Unicode().tag(sync=True)  # as text, since a script would round long numbers
    _status = traitlets.Unicode().tag(sync=True)

    def __init__(self, trace: Trace, model: Model | None) -> None:
        super().__init__()
        self._model, self._runs, self._lock = model, {1: trace}, threading.Lock()
        self._press: Caller | None = None
        self._show(1)
        self.on_msg(lambda _, request, __: threading.Thread(target=self._answer, args=(request,), daemon=True).start())

    @property
    def trace(self) -> Trace:
        return self._runs[self._current]

    @property
    def history(self) -> list[Trace]:
        return list(self._runs.values())

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return {**bundle, "text/plain": repr(self.trace), "image/svg+xml": self.trace._repr_svg_()} | {
            "text/html": self.trace._repr_html_()
        }, metadata

    def _show(self, number: int, select: int | None = None) -> None:
        self._current, trace = number, self._runs[number]
        *messages, end = trace_messages(trace)
        prompt, spec = trace.settings.get("prompt"), trace.settings.get("constraint")
        form = {"prompt": prompt if isinstance(prompt, str) else None, "source": spec["source"] if spec else ""}
        history = [
            [n, "stopped · " * (run.finish_reason == "cancelled") + run.text[:40]] for n, run in self._runs.items()
        ]
        about = {"form": form, "noun": kind_of(spec).noun if spec else Regex.noun, "isLive": self._model is not None}
        self._shown = for_script(
            {"number": number, "messages": [*messages, end | {"select": select}], "history": history, **about}
        )

    def _answer(self, request: Message) -> None:
        """Each question has a thread, so that Stop is heard during a run."""
        actions = {"plotly": lambda _: {"script": plotly_script()}}
        if self._model is not None:
            actions |= {
                action.__name__[1:]: action
                for action in (self._check, self._run, self._branch, self._inspect, self._open, self._stop)
            }
        try:
            answer = actions[request["action"]](request)
        except Exception as error:  # the user is at the kernel, and may see anything
            answer = {"error": str(error) if isinstance(error, PlaygroundError) else repr(error)}
        self.send({"id": request["id"], **answer})

    def _from(self, request: Message) -> tuple[Model, Trace]:
        assert self._model
        return self._model, self._runs[request["number"]]

    def _constraint(self, request: Message) -> Constraint | None:
        if spec := self._from(request)[1].settings["constraint"]:
            return kind_of(spec).from_dict(spec | {"source": request["source"]})
        return Regex(request["source"]) if request["source"] else None

    def _check(self, request: Message) -> Message:
        try:
            constraint = self._constraint(request)
        except ConstraintError as error:
            return {
                "html": diagnostics_html(request["source"], (replace(d, grammar=None) for d in error.diagnostics)),
                "isError": True,
            }
        found = constraint.quick_diagnostics if constraint else ()
        return {"html": diagnostics_html(request["source"], (replace(d, grammar=None) for d in found))}

    def _inspect(self, request: Message) -> Message:
        model, trace = self._from(request)
        return StepInspector.at(model, trace, request["step"]).answer(model, request["text"])

    def _run(self, request: Message) -> Message:
        model, trace = self._from(request)
        settings = replace(Settings.from_dict(trace.settings), constraint=self._constraint(request))
        settings = settings if request["prompt"] is None else replace(settings, prompt=request["prompt"])
        return self._generate(lambda: Stream.start(model, settings))

    def _branch(self, request: Message) -> Message:
        return self._generate(
            lambda: branch_stream(*self._from(request), request["step"], request["token"]), request["step"]
        )

    def _generate(self, start: Callable[[], Stream], select: int | None = None) -> Message:
        """The newest press wins, and what it interrupts is kept."""
        press = self._press = Caller(self, lambda: self._press is not press)
        with self._lock, press.served():
            stream, self._status = None, "Running…"
            try:
                with suppress(Cancelled):
                    for count, _ in enumerate(stream := start(), start=1):
                        check_cancelled()
                        self._status = f"Running… {count:,} tokens" if count % 8 == 0 else self._status
            finally:
                self._status = ""
            if stream and (trace := stream.trace).steps:
                number = max(self._runs) + 1
                self._runs = dict([*self._runs.items(), (number, trace)][-_KEPT_RUNS:])
                self._show(number, select)
        return {}

    def _stop(self, _: Message) -> Message:
        self._press = None
        return {}

    def _open(self, request: Message) -> Message:
        self._show(request["number"])
        return {}
