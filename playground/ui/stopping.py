"""A Stop button that ends one visitor's work, whether it is running or still in the queue."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from playground.server.service import Visitor
from playground.ui.components import INSTANT


def stoppable(stop: gr.Button) -> tuple[gr.State, Callable[[list[Any]], Any]]:
    """The visitor's state, and a function that makes the event to chain the work onto."""
    visitor = gr.State(Visitor())

    def request_stop(state: Visitor) -> None:
        state.wants_stop = True

    def clear(state: Visitor) -> None:
        state.wants_stop = False

    stop.click(request_stop, visitor, **INSTANT)
    return visitor, lambda triggers: gr.on(triggers, clear, visitor, **INSTANT)
