"""The model picker, and the line beside it that says how loading is going."""

import asyncio
import html
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import gradio as gr

from playground.errors import PlaygroundError
from playground.models.catalogue import LISTED_MODELS
from playground.server.service import SIZE_MARK, Service
from playground.ui.components import QUIET


def _label(name: str) -> str:
    return name + (SIZE_MARK + LISTED_MODELS[name] if name in LISTED_MODELS else "")


def picked_for(model: dict[str, Any]) -> dict[str, str]:
    """What the picker must show to give a result's model. A GGUF file has only its own precision."""
    dtype = model.get("dtype")
    return {"model": _label(model["name"]), "dtype": dtype if dtype in ("bfloat16", "float16") else "float32"}


class Picker:
    def __init__(self, page: gr.Blocks, service: Service) -> None:
        self.service, policy = service, service.policy
        labels = list(map(_label, policy.models))
        # Any value is let through here even in public mode, so that the policy is what refuses it.
        name = partial(gr.Dropdown, labels, value=labels[0], label="Model", allow_custom_value=True)
        dtype = partial(gr.Dropdown, ["float32", "bfloat16", "float16"], label="Precision", visible=not policy.public)
        self.name = name(container=False, elem_id="model", scale=0, min_width=390)
        self.dtype = dtype(container=False, elem_id="dtype", scale=0, min_width=110)
        status = gr.HTML(elem_id="model-status", apply_default_css=False)
        triggers, inputs = [page.load, self.name.change, self.dtype.change], [self.name, self.dtype]
        # After a reload the picker shows the default for a moment, which must not load it.
        picked = "(...values) => playgroundPage.picked(values)"
        options: dict[str, Any] = {"concurrency_limit": None, "trigger_mode": "multiple", **QUIET}
        gr.on(triggers, self.status, inputs, status, js=picked, **options)
        self._latest: dict[str | None, object] = {}

    async def status(self, picked: str, dtype: str, request: gr.Request) -> AsyncIterator[str]:
        try:
            entry = self.service.request_model(picked, dtype)
        except PlaygroundError as error:
            yield _line("failed", str(error))
            return
        # Only a visitor's latest pick may write to the line.
        self._latest[request.session_hash] = ticket = object()
        try:
            while self._latest.get(request.session_hash) is ticket:
                if entry.done.is_set():
                    yield _line("failed", entry.status) if entry.failed else _line("ready", f"Loaded: {entry.status}")
                    return
                yield _line("loading", f"{entry.status}…")
                await asyncio.sleep(0.5)
        finally:
            if self._latest.get(request.session_hash) is ticket:
                del self._latest[request.session_hash]


def _line(state: str, text: str) -> str:
    return f'<span role="status" class="model-{state}">{html.escape(text)}</span>'
