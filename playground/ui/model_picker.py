"""The model picker, and the line beside it, which assets/model_status.js fills.

A pick starts to load a local model. An address is called only on a press, since a reload or History can put it there.
"""

import contextlib
from typing import Any

import gradio as gr

from playground.callers import Cancelled
from playground.errors import PlaygroundError
from playground.models.addresses import is_address
from playground.models.catalogue import LISTED_MODELS
from playground.server.clients import request_caller
from playground.server.service import SIZE_MARK, Service
from playground.ui.components import QUIET, scripted
from playground.views.glossary import GLOSSARY

_STATUS = '<span role="status"></span> <details><summary>Details</summary><span id="model-details"></span></details>'


def _label(name: str) -> str:
    """A listed model is shown with its size."""
    if name in LISTED_MODELS:
        return name + SIZE_MARK + LISTED_MODELS[name]
    return name


def picked_for(model: dict[str, Any]) -> dict[str, str]:
    """What the picker must show to give a result's model. A GGUF file has only its own precision."""
    if is_address(str(model.get("device"))):
        return {"model": f"{model['device']}#{model['name']}", "dtype": "float32"}
    dtype = model.get("dtype")
    return {"model": _label(model["name"]), "dtype": dtype if dtype in ("bfloat16", "float16") else "float32"}


class Picker:
    def __init__(self, service: Service) -> None:
        self.service = service
        labels = [_label(name) for name in service.policy.models]
        gr.HTML('<span aria-hidden="true">Model</span>', elem_id="model-label", apply_default_css=False)
        self.name = gr.Dropdown(
            labels,
            value=labels[0],
            label="Model",
            allow_custom_value=True,  # even in public mode, so that the policy is what refuses a model
            container=False,
            elem_id="model",
            scale=0,
            min_width=390,
        )
        gr.HTML(_STATUS, elem_id="model-status", apply_default_css=False)
        # The style sheet shows this only while the details are open.
        self.dtype = gr.Dropdown(
            ["float32", "bfloat16", "float16"],
            label="Precision",
            info=GLOSSARY["precision"],
            visible=not service.policy.public,
            elem_id="dtype",
        )
        if not service.policy.why_not_ask():
            scripted(["assets/model_connection.js"], "model-connection", [self.connect])
        self._latest_pick: dict[str | None, object] = {}  # by session

    def load_on_pick(self, page: gr.Blocks) -> None:
        """Call this after the tabs are built. Gradio runs an event's listeners in turn, and this one lasts the load."""
        # On a public server a pick would let any visitor start downloads and evict others' models.
        if not (self.service.policy.public or self.service.policy.upstream):
            gr.on(
                [page.load, self.name.change, self.dtype.change],
                self.load,
                [self.name, self.dtype],
                # After a reload the picker shows the default for a moment, which must not load it.
                js="(...values) => playgroundPage.picked(values)",
                trigger_mode="multiple",
                **QUIET,
            )

    def connect(self, request: dict[str, Any]) -> dict[str, Any]:
        """The Connect button. The status line then says what the server allows."""
        with self.service.admission.questions.held():
            self.service.connect(request["model"], request["model_key"])
        return {}

    def load(self, picked: str, dtype: str, request: gr.Request) -> None:
        """Wait for the model, and so keep it loading, until the visitor picks another or leaves."""
        session = request.session_hash
        this_pick = object()
        self._latest_pick[session] = this_pick
        caller = request_caller(wants_stop=lambda: self._latest_pick.get(session) is not this_pick)
        with contextlib.suppress(PlaygroundError, Cancelled), caller.served():
            if not is_address(self.service.model_name(picked, dtype)):
                self.service.model(picked, dtype)
        if self._latest_pick.get(session) is this_pick:
            del self._latest_pick[session]
