"""The Generate tab's wiring."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import gradio as gr

from playground.models.loading import as_tokenizer
from playground.results.trace import Trace
from playground.server.service import MODEL_QUEUE, Service, Visitor, message_for
from playground.ui.components import INSTANT, QUEUED, QUIET, blanks_filled, queue_place
from playground.ui.examples import Example, recording
from playground.ui.generate.constraint_field import WATCHED
from playground.ui.generate.controls import generate_form
from playground.ui.generate.form import FIELD_NAMES, Form
from playground.ui.generate.run_feed import RunFeed, notice
from playground.ui.generate.run_view import run_view
from playground.ui.model_picker import Picker
from playground.ui.stopping import stoppable
from playground.views.text import prose


class GenerateTab:
    def __init__(self, page: gr.Blocks, service: Service, picker: Picker) -> None:
        self.service, self.feed = service, RunFeed(service)
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=340, elem_classes="inputs"):
                ui = generate_form()
                with gr.Row():
                    upload = gr.UploadButton("Open a saved run", size="sm", min_width=120, elem_id="open-run")
                    link = gr.Button("Copy a link to this form", size="sm", min_width=120, elem_id="copy-link")
            with gr.Column(min_width=300, elem_classes="results"):
                place = queue_place("run-queue")
                self.view = run_view(service)
        self.fields = [getattr(ui, name) for name in FIELD_NAMES]
        self.outputs = [*self.fields, self.view]

        visitor, begin = stoppable(ui.stop)
        waiting = {**MODEL_QUEUE, **QUEUED, "show_progress_on": place}
        inputs = [visitor, picker.name, picker.dtype, *self.fields]
        begin([ui.run.click, ui.pattern.submit]).then(self.submit, inputs, self.view, **waiting)
        self.view.act(self.act, visitor, self.view, **waiting)
        upload.upload(self.open, upload, self.view, **QUIET)
        ui.show_prompt.click(self.exact_text, [picker.name, *self.fields], ui.prompt_view, **QUIET)
        ui.feedback.fix(self.fix, ui.kind, [ui.pattern, ui.schema], **INSTANT)

        watched = [getattr(ui, name) for name in WATCHED]
        changes = [page.load, *(field.change for field in watched)]
        gr.on(changes, None, watched, js="(...values) => playgroundPage.announce('form', values)")
        link.click(None, self.fields, js=f"(...values) => playgroundPage.copyLink({FIELD_NAMES!r}, values)")
        carried = gr.Textbox(visible=False)
        page.load(self.from_link, carried, self.outputs, js="() => playgroundPage.linkedForm()", **INSTANT)

    def submit(self, visitor: Visitor, model: str, dtype: str, *values: Any) -> Iterator[str]:
        yield from self.feed.submit(Form(*blanks_filled(values)), model, dtype, visitor)

    def act(self, visitor: Visitor, event: gr.EventData) -> Iterator[str]:
        visitor.wants_stop = False
        yield from self.feed.act(event._data, visitor)

    def fix(self, kind: str, event: gr.EventData) -> tuple[Any, Any]:
        return (event.text, gr.skip()) if kind == "Regex" else (gr.skip(), event.text)

    def open(self, path: str) -> str:
        try:
            return self.feed.recorded(Trace.load(path), Path(path).stem[:24])
        except Exception as error:
            return notice(message_for(error), is_error=True)

    def exact_text(self, picked: str, *values: Any) -> Any:
        try:
            settings, tokenizer = Form(*blanks_filled(values)).settings(), as_tokenizer(self.service.model_name(picked))
            text = settings.rendered(tokenizer).text
        except Exception as error:
            text = message_for(error)
        return gr.update(value=text, visible=True)

    def from_link(self, text: str) -> Any:
        try:
            return [*astuple(Form.from_link(text)), gr.skip()] if text else gr.skip()
        except Exception as error:
            return {self.view: notice(message_for(error), is_error=True)}

    def example(self, example: Example) -> list[Any]:
        trace = recording(example)
        assert isinstance(trace, Trace)
        view = self.feed.recorded(trace, example.title, intro=prose(example.notice), recorded=True)
        return [*astuple(example.form), view]
