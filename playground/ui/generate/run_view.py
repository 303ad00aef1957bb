"""The right half of the Generate tab: the linked view, and the questions that its script asks the server."""

import contextlib
from typing import Any

import gradio as gr

from playground.errors import PlaygroundError
from playground.results.saving import trace_to_json
from playground.server.service import Service
from playground.ui.components import scripted
from playground.views.export import trace_csv, trace_python
from playground.views.feed import candidate_data


def run_view(service: Service) -> gr.HTML:
    def inspect(request: dict[str, Any]) -> dict[str, Any]:
        text = str(request["text"])[:200]
        model, inspector = service.inspector(request["run"], request["step"])
        count, candidates = inspector.search(model.vocabulary, text)
        trial = None
        with contextlib.suppress(PlaygroundError):  # an empty or unspellable text still searches
            trial = vars(inspector.attempt(model, text))
        return {"count": count, "candidates": [candidate_data(candidate) for candidate in candidates], "trial": trial}

    def export(request: dict[str, Any]) -> dict[str, str]:
        trace = service.runs.kept(request["run"])
        writers = {"json": trace_to_json, "csv": trace_csv, "html": type(trace).to_html, "python": trace_python}
        return {"text": writers[request["format"]](trace)}

    return scripted("generate/run_view.js", "run-view", [inspect, export])
