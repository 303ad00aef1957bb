"""The model picker, and the line beside it, which assets/model_status.js fills."""

import contextlib
from functools import partial
from typing import Any

import gradio as gr

from playground.callers import Cancelled
from playground.errors import PlaygroundError
from playground.models.catalogue import LISTED_MODELS
from playground.server.clients import request_caller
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
        gr.HTML('<span role="status"></span>', elem_id="model-status", apply_default_css=False)
        self._latest: dict[str | None, object] = {}
        if not policy.public:  # there a pick would let any visitor start downloads and evict others' models
            triggers, inputs = [page.load, self.name.change, self.dtype.change], [self.name, self.dtype]
            # After a reload the picker shows the default for a moment, which must not load it.
            picked = "(...values) => playgroundPage.picked(values)"
            gr.on(triggers, self.load, inputs, js=picked, trigger_mode="multiple", **QUIET)

    def load(self, picked: str, dtype: str, request: gr.Request) -> None:
        """Wait for the model, and so keep it loading, until the visitor picks another or leaves."""
        session = request.session_hash
        self._latest[session] = ticket = object()
        caller = request_caller(wants_stop=lambda: self._latest.get(session) is not ticket)
        with contextlib.suppress(PlaygroundError, Cancelled), caller.served():
            self.service.model(picked, dtype)
        if self._latest.get(session) is ticket:
            del self._latest[session]
