"""What a program can rely on, read off through the public API alone, so that any release can describe itself.

`python -m tests.released.surface` records it in tests/data/surface.json.
"""

import contextlib
import inspect
import io
import json
import re

from gradio_client import Client

import playground as pg
from playground.cli import main
from tests.support import DATA, SMOL

# Members that docs/api.md names on objects whose classes have no public name.
MEMBERS = {
    "model": "info context_length vocabulary context",
    "info": "name revision parameters dtype device",
    "vocabulary": "tokens end_ids encode",
    "context": "logits",
    "regex": "matches allowed_tokens samples diagnostics source engine engine_note automaton",
    "schema": "matches allowed_tokens samples diagnostics source engine engine_note automaton",
    "automaton": "accepting walk",
    "stream": "trace",
    "trace": "to_frame to_html save load seed",
    "candidate": "token_id text prob masked_prob allowed reason",
    "scores": "best masked_best coverage expected_value to_frame to_html",
    "explanation": "valid",
    "processor": "__call__ reset",
}


def public_objects(model):
    regex = pg.Regex("[0-9]")
    trace = pg.generate(model, "A digit:", regex)
    return {
        "model": model,
        "info": model.info,
        "vocabulary": model.vocabulary,
        "context": model.context(),
        "regex": regex,
        "schema": pg.JsonSchema({"type": "integer"}),
        "automaton": regex.automaton,
        "stream": pg.stream(model, "A digit:", regex),
        "trace": trace,
        "candidate": trace.steps[0].candidates[0],
        "scores": pg.choices(model, "A digit:", ["1", "2"]),
        "explanation": pg.explain("1", regex),
        "processor": pg.LogitsProcessor(model, regex),
    }


def public_members(model):
    objects = public_objects(model)
    members = {f"{owner}.{n}": getattr(objects[owner], n) for owner, names in MEMBERS.items() for n in names.split()}
    return {name: getattr(pg, name) for name in pg.__all__ if name != "PlaygroundError"} | members


def parameters(member):
    """The name, the kind and the default of each."""
    if not (inspect.isroutine(member) or inspect.isclass(member)):
        return []
    return [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(member).parameters.values()]


def flags():
    found = {}
    for command in ("", "generate", "choices", "check", "score"):
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([*command.split(), "--help"])
        found[command] = sorted(set(re.findall(r"(?m)^  (--[a-z-]+)", text.getvalue())))
    return found


def routes(address):
    endpoints = Client(address, verbose=False, analytics_enabled=False).view_api(return_format="dict")
    return {
        route: [[p["parameter_name"], p["parameter_default"]] for p in endpoint["parameters"]]
        for route, endpoint in endpoints["named_endpoints"].items()
    }


if __name__ == "__main__":
    names = {name: parameters(member) for name, member in public_members(pg.load(SMOL)).items()}
    surface = {"names": names, "flags": flags(), "routes": routes(pg.serve(SMOL, wait=False).local_url)}
    (DATA / "surface.json").write_text(json.dumps(surface) + "\n")
