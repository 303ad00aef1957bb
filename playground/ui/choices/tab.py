"""The Choices tab: a prompt and options in, probability bars and the choice tree out."""

import contextlib
import html
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.catalogue import DEFAULT_MODEL
from playground.models.protocol import Model
from playground.results.scores import LOW_COVERAGE, Scores
from playground.scoring.options import Spellings, read_options
from playground.server.service import Press
from playground.ui.components import OPTIONS_HELP
from playground.ui.examples import EXAMPLES, ChoicesForm, recording
from playground.ui.fields import Fields, blaming, read_form
from playground.ui.generate.form import unescaped
from playground.ui.model_picker import picked_for
from playground.ui.tab import Request, Tab, Work
from playground.views.feed import scores_data
from playground.views.text import excerpt, prose

_ENDS = [("Punctuation, newline or end", "boundary"), ("End token", "eos"), ("Anything", "none")]
_WORDS_INSTEAD = 16


class ChoicesTab(Tab):
    name, view_id, defaults = "choices", "choices", ChoicesForm()

    def build_form(self, fields: Fields) -> None:
        lead = "Leading up to the answer raises coverage."
        fields.add("prompt", gr.Textbox, "Prompt", lines=4, max_lines=12, elem_id="choices-prompt")
        fields.code("prefix", "Start the answer with", info=lead, elem_id="choices-prefix")
        fields.code("options", "Options", 10, info=OPTIONS_HELP, lines=3)
        fields.add("case_variants", gr.Checkbox, "Add case variants (yes, Yes, YES)")
        fields.add("end", gr.Radio, "What must follow an option", choices=_ENDS)
        with gr.Row(elem_classes="actions"):
            fields.button("score", "Score", "score", variant="primary")

    def questions(self) -> list[Callable[[Any], Any]]:
        return [self.example]

    def work(self, request: Request, press: Press) -> Work:
        values, form = request["form"], read_form(ChoicesForm, request["form"])
        with blaming("options"):
            spellings, prefix = read_options(form.options, form.case_variants), unescaped(form.prefix)
            self.service.policy.check_options(spellings)
        model = yield from self.loading(values)
        slots = self.service.slots_for_choices(model, form.prompt, spellings, prefix)
        yield from self.in_turn(slots, self._score(model, form, spellings, prefix))

    def _score(self, model: Model, form: ChoicesForm, spellings: Spellings, prefix: str) -> Work:
        yield {"status": "Scoring…"}
        end = None if form.end == "none" else form.end
        scores = self.service.choices(model, form.prompt, spellings, prefix, end)
        instead = self._free_answer(model, form.prompt, prefix) if scores.coverage < LOW_COVERAGE else None
        made = f"<bdi>“{html.escape(excerpt(form.prompt, 70))}”</bdi> on {html.escape(model.info.label)}"
        data = scores_data(scores) | {"instead": instead, "origin": made}
        yield {"messages": [{"type": "start"}, {"type": "end", **data}]}

    def _free_answer(self, model: Model, prompt: str, prefix: str) -> str | None:
        settings = Settings(prompt, max_tokens=_WORDS_INSTEAD, prefix=prefix.rstrip(" "))
        with contextlib.suppress(PlaygroundError), self.service.run(model, settings) as run:
            return settings.prefix + "".join(step.text for step in run)
        return None

    def example(self, name: str) -> dict[str, Any]:
        example = next(example for example in EXAMPLES if example.name == name)
        scores, form = recording(example), asdict(example.form)
        assert isinstance(scores, Scores)
        end = {"type": "end", **scores_data(scores), "intro": prose(example.notice), "recorded": True}
        messages = [{"type": "start", "label": example.title, "key": name, "isExample": True}, end]
        return {"fill": form, "form": form | picked_for({"name": DEFAULT_MODEL}), "messages": messages}
