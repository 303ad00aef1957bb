"""The Choices tab: a prompt and options in, probability bars and the choice tree out."""

import contextlib
from collections.abc import Iterator
from dataclasses import astuple
from functools import partial
from typing import Any

import gradio as gr

from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.protocol import Model
from playground.results.scores import LOW_COVERAGE, Scores
from playground.scoring.options import read_options
from playground.server.service import MODEL_QUEUE, Service, Visitor, message_for
from playground.ui.components import OPTIONS_HELP, QUEUED, blanks_filled, queue_place, scripted
from playground.ui.examples import ChoicesForm, Example, recording
from playground.ui.generate.form import unescaped
from playground.ui.model_picker import Picker
from playground.views.feed import scores_data
from playground.views.text import for_script, prose

_ENDS = [("Punctuation, newline or end", "boundary"), ("End token", "eos"), ("Anything", "none")]
_WORDS_INSTEAD = 16


def _fields(form: ChoicesForm) -> list[Any]:
    code, lead = partial(gr.Textbox, elem_classes="mono"), "Leading up to the answer raises coverage."
    return [
        gr.Textbox(form.prompt, label="Prompt", lines=4, max_lines=12, elem_id="choices-prompt"),
        code(form.prefix, label="Start the answer with", info=lead, max_lines=1, elem_id="choices-prefix"),
        code(form.options, label="Options", info=OPTIONS_HELP, lines=3, max_lines=10, elem_id="options"),
        gr.Checkbox(form.case_variants, label="Add case variants (yes, Yes, YES)", elem_id="case-variants"),
        gr.Radio(_ENDS, value=form.end, label="What must follow an option"),
    ]


class ChoicesTab:
    def __init__(self, service: Service, picker: Picker) -> None:
        self.service = service
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=340, elem_classes="inputs"):
                fields = _fields(ChoicesForm())
                with gr.Row(elem_classes="actions"):
                    score = gr.Button("Score", variant="primary", elem_id="score")
            with gr.Column(min_width=300, elem_classes="results"):
                place = queue_place("choices-queue")
                view = scripted("choices/view.js", "choices-view")
        self.outputs = [*fields, view]
        inputs = [picker.name, picker.dtype, *fields]
        score.click(self.score, inputs, view, show_progress_on=place, **MODEL_QUEUE, **QUEUED)

    def score(self, picked: str, dtype: str, *values: Any) -> Iterator[str]:
        try:
            form = ChoicesForm(*blanks_filled(values))
            spellings, prefix = read_options(form.options, form.case_variants), unescaped(form.prefix)
            for status in self.service.loading(picked, dtype, Visitor()):
                yield for_script({"notice": status})
            yield for_script({"notice": "Scoring…"})
            model, end = self.service.model(picked, dtype), None if form.end == "none" else form.end
            scores = self.service.choices(model, form.prompt, spellings, prefix, end)
            instead = self._free_answer(model, form.prompt, prefix) if scores.coverage < LOW_COVERAGE else None
            yield for_script({"scores": scores_data(scores) | {"instead": instead}})
        except Exception as error:
            yield for_script({"notice": message_for(error), "isError": True})

    def _free_answer(self, model: Model, prompt: str, prefix: str) -> str | None:
        settings = Settings(prompt, max_tokens=_WORDS_INSTEAD, prefix=prefix.rstrip(" "))
        with contextlib.suppress(PlaygroundError), self.service.run(model, settings) as run:
            return settings.prefix + "".join(step.text for step in run)
        return None

    def example(self, example: Example) -> list[Any]:
        scores = recording(example)
        assert isinstance(scores, Scores)
        data = scores_data(scores) | {"intro": prose(example.notice), "recorded": True}
        return [*astuple(example.form), for_script({"scores": data})]
