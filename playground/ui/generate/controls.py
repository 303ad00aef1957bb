"""The left half of the Generate tab: one component for each field of `Form`."""

from types import SimpleNamespace
from typing import Any

import gradio as gr

from playground.limits import current_limits
from playground.ui.components import INSTANT
from playground.ui.generate.constraint_field import feedback
from playground.ui.generate.form import KINDS, MODES, Form

_NEWLINE = r"\n stands for a newline."


def generate_form() -> SimpleNamespace:
    """The components by field name, and besides them `feedback`, `prompt_view`, `run` and `stop`."""
    ui, default = SimpleNamespace(), Form()

    def add(name: str, kind: Any, label: str, **options: Any) -> None:
        value, element_id = getattr(default, name), name.replace("_", "-")
        setattr(ui, name, kind(value=value, label=label, elem_id=element_id, interactive=True, **options))

    def code(name: str, label: str, max_lines: int = 1, **options: Any) -> None:
        add(name, gr.Textbox, label, max_lines=max_lines, elem_classes="mono", **options)

    add("mode", gr.Radio, "Mode", choices=MODES, show_label=False, container=False)
    with gr.Column(elem_classes="when-running"):
        add("prompt", gr.Textbox, "Prompt", lines=2, max_lines=6)
    with gr.Column(elem_classes="when-pasting"):
        code("pasted", "Output to explain", 10, lines=4)
        add("split_pasted", gr.Checkbox, "Show the picked model's tokens (fetches only its tokenizer)")

    add("kind", gr.Radio, "Constraint", choices=KINDS, show_label=False, container=False)
    with gr.Column(elem_classes="when-regex"):
        code("pattern", "Pattern (Python re, matched against the whole output)", 6)
    with gr.Column(elem_classes="when-schema"):
        code("schema", "Schema", 10, lines=8)
    ui.feedback = feedback()
    with gr.Column(elem_classes="when-constrained"):
        code("trial", "Test a string", 4, placeholder="Test a string", show_label=False, container=False)
        gr.HTML('<div class="dp" id="below-trial" aria-live="polite"></div>', apply_default_css=False)
    with gr.Column(elem_classes=["when-schema", "when-running"]):
        add("strict", gr.Checkbox, "Fill every property")
        add("show_schema", gr.Checkbox, "Add the schema to the prompt")
        add("score_enums", gr.Checkbox, "Score every enum and boolean")

    with gr.Column(elem_classes="when-running"):
        add("continues", gr.Checkbox, "Continue when the model would stop")
        with gr.Column(elem_classes="when-continuing"):
            with gr.Row():
                code("continuation", "Continuation text", min_width=140)
                most = current_limits().tries
                add("tries", gr.Slider, "Tries", minimum=0, maximum=most, step=1, min_width=170, buttons=[])
            with gr.Row():
                code("probe", "Probe options", placeholder="yes, no  or  1-10", min_width=140)
                code("probe_prefix", "Text before the probe", min_width=170)
        add("thinks", gr.Checkbox, "Think first")
        with gr.Column(elem_classes="when-thinking"):
            with gr.Row():
                add("min_thinking", gr.Number, "Least thinking tokens", min_width=140)
                add("max_thinking", gr.Number, "Most thinking tokens", min_width=140)
            with gr.Row():
                code("thinking_end", "Text that ends it", placeholder="</think>", min_width=140)
                code("answer_prefix", "Text before the answer", min_width=140)
        with gr.Accordion("Prompt options", open=False):
            add("system", gr.Textbox, "System message", max_lines=6)
            code("prefix", "Start the answer with", info=_NEWLINE)
            add("use_chat", gr.Checkbox, "Use the model's chat template")
            ui.show_prompt = gr.Button("Show the exact text that the model gets", size="sm")
            shown: dict[str, Any] = {"max_lines": 12, "elem_classes": "mono", "elem_id": "exact-text"}
            ui.prompt_view = gr.Textbox(label="Exact text", visible=False, interactive=False, **shown)
        with gr.Accordion("Sampling", open=False):
            with gr.Row():
                add("max_tokens", gr.Number, "Max tokens", min_width=120)
                code("seed", "Seed", placeholder="random", min_width=120)
            add("temperature", gr.Slider, "Temperature (0 is greedy)", minimum=0, maximum=2, step=0.05)
            add("top_p", gr.Slider, "Top-p", minimum=0.05, maximum=1, step=0.05)
            add("finish_in_budget", gr.Checkbox, "Finish in budget")

    with gr.Row(elem_classes="actions"):
        ui.run = gr.Button("Run", variant="primary", elem_id="run", min_width=120, scale=2)
        ui.stop = gr.Button("Stop", elem_id="stop", min_width=80)
    ui.mode.change(lambda mode: "Run" if mode == MODES[0] else "Explain", ui.mode, ui.run, **INSTANT)
    return ui
