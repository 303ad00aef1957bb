"""Gradio components that are driven by a script of ours."""

from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import Any

import gradio as gr

from playground.server.service import answering

QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def asset(name: str) -> str:
    return files("playground.ui").joinpath(name).read_text(encoding="utf-8")


def scripted(scripts: Iterable[str], element_id: str, functions: Iterable[Callable[[Any], Any]] = ()) -> gr.HTML:
    """An element whose value is data for its script, which can also call these functions. The value is never markup."""
    bare: dict[str, Any] = {"html_template": "", "apply_default_css": False}
    code, calls = "".join(map(asset, ["assets/mount.js", *scripts])), list(map(answering, functions))
    return gr.HTML("", js_on_load=code, server_functions=calls, elem_id=element_id, **bare)
