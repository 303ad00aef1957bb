"""Put the page together: the model picker, the welcome and the tabs, with their scripts and styles."""

import gradio as gr

from playground.constraints.requests.secret_patterns import PATTERNS, SECRETS
from playground.server.api import ApiBlocks, add_api
from playground.server.service import Service
from playground.ui.batch.tab import BatchTab
from playground.ui.choices.tab import ChoicesTab
from playground.ui.components import asset
from playground.ui.debug.tab import DebugTab
from playground.ui.examples import EXAMPLES, Example
from playground.ui.fields import Fields
from playground.ui.generate.tab import GenerateTab
from playground.ui.model_picker import Picker
from playground.ui.tab import Tab
from playground.ui.welcome.on_page import add_welcome
from playground.views.pages import view_script, view_style
from playground.views.text import for_script

TITLE = "Decoding Playground"
CLEAN_UP_SECONDS = 10 * 60  # how often to look for old uploads
_UPLOAD_LIFE_SECONDS = 6 * 60 * 60
_TABS: dict[str, type[Tab]] = {"Generate": GenerateTab, "Choices": ChoicesTab, "Debug": DebugTab, "Batch": BatchTab}
_STYLES = ("assets/page.css", "debug/targets.css", "debug/exchanges.css", "welcome/welcome.css")
_SCRIPTS = ("store", "secrets", "form", "notices", "results", "tab", "model_status", "page")


def build_page(service: Service) -> tuple[gr.Blocks, str]:
    """The page, and the scripts and styles for its head."""
    delete_cache = (CLEAN_UP_SECONDS, _UPLOAD_LIFE_SECONDS)
    with ApiBlocks(title=TITLE, analytics_enabled=False, fill_width=True, delete_cache=delete_cache) as page:
        with gr.Row(elem_id="top"):
            gr.HTML(f"<h1>{TITLE}</h1>", elem_id="title", apply_default_css=False)
            picker = Picker(service)
        add_welcome()
        forms = []
        with gr.Tabs():
            for title, tab_class in _TABS.items():
                with gr.Tab(title, id=tab_class.name):
                    forms.append(tab_class(page, service, picker).fields)
        picker.load_on_pick(page)
        add_api(service)
    return page, _styles(forms) + _scripts(forms)


def _example_data(example: Example) -> dict[str, str]:
    [tab] = [tab for tab in _TABS.values() if type(tab.defaults) is type(example.form)]
    return {"name": example.name, "title": example.title, "tab": tab.name}


def _styles(forms: list[Fields]) -> str:
    hidden = ",".join(selector for form in forms for selector in form.hidden_selectors)
    own = "".join(asset(name) for name in _STYLES)
    return f"<style>{view_style()}{own}{hidden} {{ display: none; }}</style>"


def _scripts(forms: list[Fields]) -> str:
    """The view's script, and then the page's own scripts, which share one scope."""
    constants = {
        "SPECS": {form.tab: form.specs for form in forms},
        "EXAMPLES": [_example_data(example) for example in EXAMPLES],
        "SECRETS": SECRETS,
        "PATTERNS": PATTERNS,
    }
    declarations = [f"const {name} = {for_script(value)};" for name, value in constants.items()]
    script = "\n".join([*declarations, *(asset(f"assets/{name}.js") for name in _SCRIPTS)])
    return f"<script>{view_script()}</script><script>(() => {{ {script} }})();</script>"


def theme() -> gr.Theme:
    """Fonts from the visitor's own system, so that nothing is fetched, and text dark enough to read on a projector."""
    base = gr.themes.Base(
        primary_hue="sky", spacing_size="sm", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    return base.set(
        body_text_color_subdued="*neutral_600",
        input_placeholder_color="*neutral_500",
        color_accent="*primary_700",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_small_padding="3px 9px",
    )
