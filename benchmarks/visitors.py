"""What the load benchmark's visitors send. Each request is new, and has an answer that only it can get."""

import json
import math
import re
from dataclasses import dataclass
from functools import cache
from itertools import count
from urllib.request import Request, urlopen
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd

import playground as pg
from playground.ui.batch.form import BatchForm
from tests.plain_http import answer, call, post, send

NUMBERS = count(100)
BAD = [
    ("check", ["a(?R)b"], "ecursion"),
    ("generate", ["Hi", "(("], "never closed"),
    ("generate", ["Hi", "((a{1000}){1000}){1000}("], "never closed"),
    ("generate", ["x" * 9_000], "characters of prompt"),
    ("choices", ["Hi", ["a", "a"]], "duplicate"),
]


@dataclass
class Run:
    prompt: str
    regex: str
    got: dict | None = None

    def send(self, address, client):
        return send(address, "generate", [self.prompt, self.regex, None, False, 512], client)

    def is_right(self, stream):
        """A long run is cut off before its "~"."""
        self.got = answer(stream)
        return self.prompt in self.got["prompt"] and bool(re.fullmatch(self.regex.rstrip("~"), self.got["text"]))

    def agrees_with(self, model):
        return pg.generate(model, self.prompt, pg.Regex(self.regex), 512).text == self.got["text"]


class PageRun(Run):
    """As the Generate tab sends it, from a new browser tab."""

    def send(self, address, client):
        return _press(address, "run-view", "run", {"prompt": self.prompt, "pattern": self.regex}, client)

    def is_right(self, stream):
        messages = _messages(stream)
        self.got = {"text": "".join(message["text"] for message in messages if message["type"] == "step")}
        return self.prompt in messages[0]["origin"] and bool(re.fullmatch(self.regex, self.got["text"]))


@dataclass
class Question:
    prompt: str
    options: list[str]
    model: str = ""
    got: dict | None = None

    def send(self, address, client):
        return send(address, "choices", [self.prompt, self.options, "", "boundary", self.model], client)

    def is_right(self, stream):
        self.got = answer(stream)
        return self.prompt in self.got["prompt"] and self.got["best"] in self.options

    def agrees_with(self, model):
        pairs = zip(pg.choices(model, self.prompt, self.options).options, self.got["options"], strict=True)
        return all(math.isclose(ours.prob, got["prob"], abs_tol=1e-4) for ours, got in pairs)


class Table:
    """200 rows, as the Batch tab sends them."""

    def __init__(self):
        self.reviews = [f"Visit {next(NUMBERS)} was {'very ' * 100}good." for _ in range(200)]

    def send(self, address, client):
        rows = "\n".join(["review", *self.reviews])
        [path] = httpx.post(f"{address}gradio_api/upload", files={"files": ("rows.csv", rows)}, timeout=600).json()
        return _press(address, "batch-view", "score", {"file": {"path": path}}, client)

    def is_right(self, stream):
        self.got = _messages(stream)[-1]
        return self.got["done"] == [200, 200]

    def agrees_with(self, model):
        """In the rows that the tab shows."""
        got, form = pd.DataFrame(self.got["rows"], columns=self.got["header"]), BatchForm()
        frame = pd.DataFrame({"review": self.reviews[: len(got)]})
        ours = pg.score_table(model, frame, form.template, list("12345"), prefix=form.prefix, progress=False)
        return np.allclose(ours["expected_value"], got["expected_value"].astype(float), rtol=0, atol=1e-3)


@cache
def _ids(address, view_id):
    """Of a scripted component, and of its `work` event if it has one."""
    page = httpx.get(f"{address}config", timeout=600).json()
    [view] = [part["id"] for part in page["components"] if part["props"].get("elem_id") == view_id]
    return view, next((event["id"] for event in page["dependencies"] if [view, "work"] in event["targets"]), None)


def _posted(address, route, body):
    request = Request(f"{address}gradio_api/{route}", json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=600) as response:
        return json.load(response)


def _press(address, view_id, action, form, client):
    session = uuid4().hex
    press = {"action": action, "form": form | {"model": "", "dtype": "float32"}, "press": session, "secret": client}
    body = {"data": [], "event_data": press, "fn_index": _ids(address, view_id)[1], "session_hash": session}
    _posted(address, "queue/join", body)
    return urlopen(f"{address}gradio_api/queue/data?session_hash={session}", timeout=600)


def _messages(stream):
    """A press's last update holds all its messages, after a header."""
    with stream:
        [last] = [json.loads(line.removeprefix(b"data:")) for line in stream if b'"process_completed"' in line]
    return list(map(json.loads, last["output"]["data"][0].splitlines()[1:]))


def question():
    return Question(f"Is {next(NUMBERS)} even? Answer yes or no.", ["Yes", "No"])


def short_run():
    return Run(f"Ticket {next(NUMBERS)}?", "[0-9]{3}-[0-9]{4}")


def page_run():
    return PageRun(f"Ticket {next(NUMBERS)}?", "[0-9]{3}-[0-9]{4}")


def long_prompt():
    """A digit is a token, so these 7,600 characters nearly fill the model's context."""
    return Run(f"{next(NUMBERS)}" + "7" * 7_600, "[0-9]+~")


def long_run():
    return Run(f"Write essay {next(NUMBERS)}.", "[a-z ]+~")


def many_options():
    return Question(f"Pick {next(NUMBERS)}.", [f"{n:03}" + "7" * 36 for n in range(200)])


def stalled_download():
    return Question("Hi", ["a", "b"], "Qwen/Qwen3-0.6B")


def is_refused(address, client, number):
    endpoint, arguments, reason = BAD[number % len(BAD)]
    return reason in call(address, endpoint, arguments, client).get("error", "")


def is_checked(address, client):
    text = f"x{next(NUMBERS)}"
    return call(address, "check", [text, None, False, text], client)["matches"]


def gets_feedback(address):
    """As the page asks for it while a pattern is typed."""
    text = f"x{next(NUMBERS)}"
    body = {"session_hash": uuid4().hex, "component_id": _ids(address, "feedback")[0], "fn_name": "check"}
    values = {"values": {"pattern": text}, "thorough": False}
    return text in _posted(address, "component_server", body | {"data": values})["html"]


def forget_to_fetch(address, client):
    """Always the same long run, so that its 2 MB of result are there at once."""
    return post(address, "generate", ["Write an essay.", "[a-z ]+~", None, False, 512], client)
