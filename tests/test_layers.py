"""Data flows one way: text -> constraint -> guide -> decoding -> result -> view -> page."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

BELOW_DECODING = {"constraints", "models", "results"}
MAY_IMPORT = {
    "errors": set(),
    "limits": set(),
    "constraints": set(),
    "models": set(),
    "results": set(),
    "decoding": BELOW_DECODING,
    "tables": BELOW_DECODING | {"decoding"},
    "views": {"constraints", "results"},
}


def imports_outside_display_hooks(node):
    if isinstance(node, ast.FunctionDef) and node.name in ("_repr_html_", "to_html"):
        return
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports_outside_display_hooks(child)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    package = ROOT / "playground"
    files = [*package.glob(f"{layer}.py"), *package.glob(f"{layer}/**/*.py")]
    names = {
        name for file in files for name in imports_outside_display_hooks(ast.parse(file.read_text(encoding="utf-8")))
    }
    assert files
    assert {n.split(".")[1] for n in names if n.startswith("playground.")} <= MAY_IMPORT[layer] | {
        layer,
        "errors",
        "limits",
    }
    assert "gradio" not in {name.split(".")[0] for name in names}
    assert layer == "models" or "torch" not in {name.split(".")[0] for name in names}


def test_importing_and_compiling_load_neither_torch_nor_gradio():
    code = "import sys, playground as pg; pg.Regex('a').diagnostics;"
    code += "print({'torch', 'gradio', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
