"""Judge the tool calls in a reply, and those that a server left in its text."""

import json
import re

from playground.constraints.constraint import Constraint
from playground.diagnosis.wrappings import call_layer, marked_layer

_NAME = re.compile(r'(?:"name"\s*:\s*"|\[TOOL_CALLS\]|<function=|to=functions\.|<｜tool▁sep｜>)([\w.-]+)')


def is_a_call(constraint: Constraint) -> bool:
    """Whether its texts are `{"name": …, "arguments": …}`, and not one tool's arguments."""
    return {"name", "arguments"} <= {name.rpartition(".")[2] for name in constraint.rules}


def is_in_own_notation(text: str) -> bool:
    """A call written as Python or as XML, whose arguments only the model's own parser can type."""
    return bool(
        re.match(
            r"\s*(?:\[\s*[A-Za-z_][\w.]*\((?:\w+=|\))|<parameter|<function=[\w.-]+>\s*<|[\w.-]+\s*<arg_key>)", text
        )
    )


def as_call(name: str, arguments: str, is_whole: bool = True) -> str:
    return f'{{"name": {json.dumps(name)}, "arguments": {arguments}' + "}" * is_whole


def respelled(text: str) -> str | None:
    """The first call in a text, in whatever form its model writes one, as `{"name": …, "arguments": …}`."""
    marked = marked_layer(text)
    inner = text[marked.start : marked.end] if marked and marked.cause == "unparsed_tool_call" else None
    if not (name := _NAME.search(text)) or not ((layer := call_layer(inner or text)) or inner):
        return None
    return as_call(name[1], (inner or text)[layer.start : layer.end] if layer else inner or "")
