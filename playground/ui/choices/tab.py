"""The Choices tab: a prompt and options or a constraint in, probability bars and the choice tree out."""

import contextlib
import html
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from playground.callers import Cancelled
from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.models.catalogue import DEFAULT_MODEL
from playground.models.protocol import Model
from playground.plural import plural
from playground.results.outcomes import Outcomes
from playground.results.scores import LOW_COVERAGE
from playground.results.trace import ConstraintRecord, Trace
from playground.scoring.options import Spellings
from playground.scoring.outcomes import start_search
from playground.scoring.search import Search
from playground.scoring.typed_options import read_options
from playground.server.service import Press
from playground.ui.choices.form import LIST, ChoicesForm, add_controls
from playground.ui.examples import EXAMPLES, recording
from playground.ui.fields import Fields, blaming
from playground.ui.generate.form import unescaped
from playground.ui.model_picker import picked_for
from playground.ui.tab import Request, Tab, Update, Work
from playground.views.feed import origin, scores_data
from playground.views.outcomes import outcomes_sheet
from playground.views.text import excerpt, prose

_WORDS_INSTEAD = 16


class ChoicesTab(Tab):
    name, view_id, defaults = "choices", "choices", ChoicesForm()
    id_prefix = "choices-"

    def build_form(self, fields: Fields) -> None:
        add_controls(fields)
        with gr.Row(elem_classes="actions"):
            fields.button("score", "Score", "score", variant="primary", min_width=120, scale=2)
            fields.button("stop", "Stop", "choices-stop", min_width=80)

    def questions(self) -> list[Callable[[Any], Any]]:
        return [self.example]

    def work(self, request: Request, press: Press) -> Work:
        values, form = request["form"], ChoicesForm.of(request["form"])
        if form.kind != LIST:
            yield from self._outcomes(form, request, press)
            return
        with blaming("options"):
            self.service.policy.check("characters of options", len(form.options), "public_pasted_chars")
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

    def _outcomes(self, form: ChoicesForm, request: Request, press: Press) -> Work:
        """“Search further” names an earlier search, which goes on if the server still holds it."""
        settings, budget = form.settings(), request.get("budget", form.budget)
        with blaming("budget"):
            self.service.policy.check_budget(budget)
        self.service.policy.check_prompt(settings.prompt, settings.prefix)
        model, name = (yield from self.loading(request["form"])), str(request.get("search", press.id))
        fresh = start_search(model, settings.prompt, settings.constraint, budget, settings.chat, settings.prefix)
        key = (name, model.info, fresh.prompt, str(fresh.constraint.to_dict()))
        search = self.service.searches.take(key) or fresh
        try:
            yield from self.in_turn(
                self.service.slots_for_search(search, budget), _searching(search, model, int(budget), press)
            )
        except Cancelled:
            if not search.nodes:
                raise
        finally:
            found = search.outcomes()
            self.service.searches.put(key, search)
        made = f"{origin(settings.prompt, [ConstraintRecord.of(search.constraint)])} on {html.escape(model.info.label)}"
        start = {"type": "start", "key": name, "form": {"budget": budget}, "isAdopted": budget != form.budget}
        yield {"messages": [start, self._end(found, int(budget)) | {"origin": made}]}

    def _end(self, found: Outcomes, budget: int) -> Update:
        limits, is_stopped = current_limits(), found.nodes < budget and not found.is_exhausted
        most = min(limits.nodes, limits.public_nodes) if self.service.policy.public else limits.nodes
        further = None if found.is_exhausted else budget if is_stopped else min(most, 2 * budget)
        label = "stopped · " * is_stopped + (found.best or plural(len(found.outputs), "output"))
        offer = {"further": further if further and further > found.nodes else None, "isAtLimit": further == found.nodes}
        return {"type": "end", "sheet": outcomes_sheet(found), "best": label, **offer}

    def _free_answer(self, model: Model, prompt: str, prefix: str) -> str | None:
        settings = Settings(prompt, max_tokens=_WORDS_INSTEAD, prefix=prefix.rstrip(" "))
        with contextlib.suppress(PlaygroundError), self.service.run(model, settings) as run:
            return settings.prefix + "".join(step.text for step in run)
        return None

    def example(self, name: str) -> dict[str, Any]:
        example = next(example for example in EXAMPLES if example.name == name)
        found, form = recording(example), asdict(example.form)
        assert not isinstance(found, Trace)
        end = self._end(found, found.nodes) if isinstance(found, Outcomes) else {"type": "end", **scores_data(found)}
        end |= {"intro": prose(example.notice), "recorded": True}
        messages = [{"type": "start", "label": example.title, "key": name, "isExample": True}, end]
        return {"fill": form, "form": form | picked_for({"name": DEFAULT_MODEL}), "messages": messages}


def _searching(search: Search, model: Model, budget: int, press: Press) -> Work:
    yield {"status": "Searching…"}
    last_update = time.monotonic()
    for _ in search.run(model, budget):
        if press.wants_stop:
            return
        if time.monotonic() - last_update > 0.5:
            yield {"status": f"Searched {len(search.nodes):,} of {budget:,} nodes. Stop keeps what has been found."}
            last_update = time.monotonic()
