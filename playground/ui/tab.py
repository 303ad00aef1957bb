"""What every tab has: a form, buttons that start work, and a view that the work's updates are sent to.

The browser keeps the form and the results, and sends one press at a time. See assets/tab.js for that half.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any, ClassVar, cast

import gradio as gr

from playground.callers import Slots
from playground.models.protocol import Model
from playground.server.clients import served_for
from playground.server.service import Press, Service
from playground.ui.components import QUIET, scripted
from playground.ui.fields import Fields
from playground.ui.model_picker import Picker
from playground.views.text import for_script

Request = dict[str, Any]
Update = dict[str, Any]
"""`messages` add to the result, from its "start" to its "end". A `status` or `progress` replaces the last one."""
Work = Generator[Update, None, None]

_REPEATED = 4


class Tab(ABC):
    name: ClassVar[str]
    view_id: ClassVar[str]
    defaults: ClassVar[Any]
    id_prefix: ClassVar[str] = ""  # for fields whose names another tab has too
    scripts: ClassVar[tuple[str, ...]] = ("view.js",)

    def __init__(self, page: gr.Blocks, service: Service, picker: Picker) -> None:
        self.service, self.fields = service, Fields(self.name, self.defaults, picker, self.id_prefix)
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=340, elem_classes="inputs", elem_id=f"{self.name}-inputs"):
                self.build_form(self.fields)
            with gr.Column(min_width=300, elem_classes="results"):
                scripts = [f"{self.name}/{script}" for script in self.scripts]
                view = scripted(scripts, f"{self.view_id}-view", [self.stop, *self.questions()])
        self._wire(page, view)

    @abstractmethod
    def build_form(self, fields: Fields) -> None: ...

    @abstractmethod
    def work(self, request: Request, press: Press) -> Work:
        """`request` has the `action` of the button that was pressed, and the `form` as it stood then."""

    def questions(self) -> list[Callable[[Any], Any]]:
        """What the tab's script may ask, outside the queue."""
        return []

    def stop(self, press_id: str) -> Update:
        return {"isWithdrawn": self.service.press(press_id).stop()}

    def loading(self, form: dict[str, Any]) -> Generator[Update, None, Model]:
        with closing(self.service.loading(form["model"], form["dtype"])) as lines:
            while True:
                try:
                    yield {"status": next(lines)}
                except StopIteration as loaded:
                    return cast(Model, loaded.value)

    def in_turn(self, slots: Slots, work: Work) -> Work:
        with slots.queued() as wait, closing(work):
            shown = 0
            while (place := wait()) or shown:
                if place != shown:
                    yield {"status": f"Waiting for a turn: number {place} in the queue…" if place else "Starting…"}
                if not (shown := place):
                    break
            yield from work

    def on_values(self, event: Any, call: str) -> Any:
        """Hand the form's values to a method of the tab's script. The server isn't asked."""
        return event(None, self.fields.reported, js=f"(...values) => {{ {self._script}.{call} }}")

    @property
    def _script(self) -> str:
        return f"playgroundPage.tabs.{self.name}"

    def _wire(self, page: gr.Blocks, view: gr.HTML) -> None:
        components = list(self.fields.components.values())
        self.on_values(partial(gr.on, [field.change for field in self.fields.reported]), "form.changed(values)")
        for event in (page.load, view.fill):
            filled = event(None, None, components, js=f"() => {self._script}.form.toFill()")
            filled.then(None, js=f"() => {self._script}.form.filled()")
        for action, button in self.fields.buttons.items():
            self.on_values(button.click, f"pressed({action!r}, values, {button.elem_id!r})")
        options = {"trigger_mode": "multiple", **QUIET}
        view.work(self._work, None, view, **options).failure(None, js=f"() => {self._script}.failed()")

    def _work(self, event: gr.EventData) -> Iterator[str]:
        """JSON Lines: a header, then the messages from its `index` on.

        The browser may miss an update, so each repeats the last few, and the last one has all.
        """
        lines, starts, last = list[str](), deque([0], maxlen=_REPEATED), {}
        request = event._data
        press = self.service.press(request["press"])
        caller = press.caller(request["secret"])
        if not press.begin():
            return

        def text(index: int, header: Update) -> str:
            return "\n".join([for_script({"press": press.id, "index": index, **header}), *lines[index:]])

        try:
            with (
                self.service.admission.counted(caller),
                closing(served_for(caller, self.work(request, press))) as updates,
            ):
                for update in updates:
                    messages = update.pop("messages", [])
                    lines += map(for_script, messages)
                    if not (messages and messages[-1]["type"] == "end"):
                        yield text(starts[0], update)
                        starts.append(len(lines))
        except Exception as error:
            last = {"error": self.fields.error(error)}
        yield text(0, last | {"isLast": True})
