"""Run the lessons named, or all. With --save, write the outputs back in the form that is committed."""

import re
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from playground.files import write_whole

FOLDER = Path(__file__).parent.parent / "notebooks"
WIDGET = "application/vnd.jupyter.widget-view+json"


def is_progress(output):
    return output.get("name") == "stderr" or set(output.get("data", ())) == {WIDGET, "text/plain"}


def keep_small(cell):
    """GitHub runs no scripts, so a committed output keeps only what the view shows without them."""
    cell.outputs = [output for output in cell.outputs if not is_progress(output)]
    for data in (output.get("data", {}) for output in cell.outputs):
        data.pop(WIDGET, None)
        if "text/html" in data:
            data["text/html"] = re.sub(
                r'<(script|style)\b.*?</\1>| id="dp-\w+"', "", data["text/html"], flags=re.DOTALL
            ).strip()


for path in [Path(name) for name in sys.argv[1:] if name != "--save"] or sorted(FOLDER.glob("*.ipynb")):
    notebook, started = nbformat.read(path, as_version=4), time.perf_counter()
    NotebookClient(
        notebook, timeout=600, record_timing=False, store_widget_state=False, resources={"metadata": {"path": FOLDER}}
    ).execute()
    print(f"{path.name}: {time.perf_counter() - started:.0f} s", flush=True)
    if "--save" in sys.argv:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                keep_small(cell)
        write_whole(path, nbformat.writes(notebook) + "\n")
