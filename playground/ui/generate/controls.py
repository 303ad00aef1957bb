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

    def line(name: str, label: str, **options: Any) -> None:
        add(name, gr.Textbox, label, max_lines=1, elem_classes="mono", **options)

    add("mode", gr.Radio, "Mode", choices=MODES, show_label=False, container=False)
    with gr.Column(elem_classes="when-running"):
        add("prompt", gr.Textbox, "Prompt", lines=2, max_lines=6)
    with gr.Column(elem_classes="when-pasting"):
        add("pasted", gr.Textbox, "Output to explain", lines=4, max_lines=10, elem_classes="mono")
        add("split_pasted", gr.Checkbox, "Show the picked model's tokens (fetches only its tokenizer)")

    add("kind", gr.Radio, "Constraint", choices=KINDS, show_label=False, container=False)
    with gr.Column(elem_classes="when-regex"):
        add(
            "pattern",
            gr.Textbox,
            "Pattern (Python re, matched against the whole output)",
            max_lines=6,
            elem_classes="mono",
        )
    with gr.Column(elem_classes="when-schema"):
        add("schema", gr.Textbox, "Schema", lines=8, max_lines=10, elem_classes="mono")
    ui.feedback = feedback()
    with gr.Column(elem_classes="when-constrained"):
        add(
            "trial",
            gr.Textbox,
            "Test a string",
            placeholder="Test a string",
            show_label=False,
            container=False,
            max_lines=4,
            elem_classes="mono",
        )
        gr.HTML('<div class="dp" id="below-trial" aria-live="polite"></div>', apply_default_css=False)
    with gr.Column(elem_classes=["when-schema", "when-running"]):
        add("strict", gr.Checkbox, "Fill every property")
        add("show_schema", gr.Checkbox, "Add the schema to the prompt")
        add("score_enums", gr.Checkbox, "Score every enum and boolean")

    with gr.Column(elem_classes="when-running"):
        add("continues", gr.Checkbox, "Continue when the model would stop")
        with gr.Column(elem_classes="when-continuing"):
            with gr.Row():
                line("continuation", "Continuation text", min_width=140)
                add(
                    "tries",
                    gr.Slider,
                    "Tries",
                    minimum=0,
                    maximum=current_limits().tries,
                    step=1,
                    min_width=170,
                    buttons=[],
                )
            with gr.Row():
                line("probe", "Probe options", placeholder="yes, no  or  1-10", min_width=140)
                line("probe_prefix", "Text before the probe", min_width=170)
        add("thinks", gr.Checkbox, "Think first")
        with gr.Column(elem_classes="when-thinking"):
            with gr.Row():
                add("min_thinking", gr.Number, "Least thinking tokens", min_width=140)
                add("max_thinking", gr.Number, "Most thinking tokens", min_width=140)
            with gr.Row():
                line("thinking_end", "Text that ends it", placeholder="</think>", min_width=140)
                line("answer_prefix", "Text before the answer", min_width=140)
        with gr.Accordion("Prompt options", open=False):
            add("system", gr.Textbox, "System message", max_lines=6)
            line("prefix", "Start the answer with", info=_NEWLINE)
            add("use_chat", gr.Checkbox, "Use the model's chat template")
            ui.show_prompt = gr.Button("Show the exact text that the model gets", size="sm")
            ui.prompt_view = gr.Textbox(
                label="Exact text",
                visible=False,
                interactive=False,
                max_lines=12,
                elem_classes="mono",
                elem_id="exact-text",
            )
        with gr.Accordion("Sampling", open=False):
            with gr.Row():
                add("max_tokens", gr.Number, "Max tokens", min_width=120)
                line("seed", "Seed", placeholder="random", min_width=120)
            add("temperature", gr.Slider, "Temperature (0 is greedy)", minimum=0, maximum=2, step=0.05)
            add("top_p", gr.Slider, "Top-p", minimum=0.05, maximum=1, step=0.05)
            add("finish_in_budget", gr.Checkbox, "Finish in budget")

    with gr.Row(elem_classes="actions"):
        ui.run = gr.Button("Run", variant="primary", elem_id="run", min_width=120, scale=2)
        ui.stop = gr.Button("Stop", elem_id="stop", min_width=80)
    ui.mode.change(lambda mode: "Run" if mode == MODES[0] else "Explain", ui.mode, ui.run, **INSTANT)
    return ui
