"""The Generate tab's form as plain values, and the run that it describes."""

import json
from dataclasses import dataclass, fields
from typing import Any

from playground.arguments import whole_number
from playground.constraints.constraint import Constraint
from playground.constraints.regex.kind import Regex
from playground.constraints.schema.kind import JsonSchema
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Continuation, Settings, Thinking
from playground.errors import PlaygroundError
from playground.scoring.options import read_options

MODES = ("Run a model", "Paste an output")
KINDS = ("Regex", "JSON schema", "None")

PERSON_SCHEMA = """{
  "type": "object",
  "properties": {
    "name": {"type": "string"},
    "age": {"type": "integer"},
    "is_student": {"type": "boolean"}
  }
}"""


@dataclass(frozen=True)
class Form:
    mode: str = MODES[0]
    prompt: str = "Give me a phone number for a pizza shop."
    system: str = ""
    prefix: str = ""
    use_chat: bool = True
    pasted: str = ""
    split_pasted: bool = False
    kind: str = KINDS[0]
    pattern: str = "[0-9]{3}-[0-9]{4}"
    schema: str = PERSON_SCHEMA
    strict: bool = True
    show_schema: bool = True
    score_enums: bool = False
    trial: str = ""
    continues: bool = False
    continuation: str = " But wait,"
    tries: float = 3
    probe: str = ""
    probe_prefix: str = r"\nFinal answer: "
    thinks: bool = False
    min_thinking: float = 0
    max_thinking: float = 128
    thinking_end: str = ""
    answer_prefix: str = r"\nFinal answer: "
    max_tokens: float = DEFAULT_MAX_TOKENS
    temperature: float = 0
    top_p: float = 1
    seed: str = ""
    finish_in_budget: bool = False

    @classmethod
    def from_link(cls, text: str) -> "Form":
        """Anyone can write a link, so only values of the right kind are taken from it."""
        try:
            given = json.loads(text)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise PlaygroundError("This link is damaged or cut short, so its settings were not applied.")
        allowed: dict[Any, tuple[type, ...]] = {str: (str,), bool: (bool,), float: (int, float)}
        values = {f.name: given[f.name] for f in fields(cls) if type(given.get(f.name)) in allowed[f.type]}
        for name, choices in (("mode", MODES), ("kind", KINDS)):
            if values.get(name) not in choices:
                values.pop(name, None)
        return cls(**values)

    @property
    def source(self) -> str:
        return self.pattern if self.kind == "Regex" else self.schema

    def constraint(self) -> Constraint | None:
        if self.kind == "JSON schema":
            return JsonSchema(self.schema, self.strict, score_enums=self.score_enums)
        return Regex(self.pattern) if self.kind == "Regex" else None

    def settings(self) -> Settings:
        constraint, prompt = self.constraint(), self.prompt
        if constraint and self.show_schema:
            prompt = constraint.shown_in(prompt)
        if self.seed.strip() and not (self.seed.strip().isdecimal() and len(self.seed) < 40):
            raise PlaygroundError(f"The seed must be a whole number or empty, not {self.seed[:40]!r}.")
        messages = [{"role": "system", "content": self.system}, {"role": "user", "content": prompt}]
        continuation = thinking = None
        if self.continues:
            probe = read_options(self.probe) if self.probe.strip() else None
            tries = whole_number("Tries", self.tries, 0)
            continuation = Continuation(unescaped(self.continuation), tries, None, probe, unescaped(self.probe_prefix))
        if self.thinks:
            least = whole_number("Least thinking tokens", self.min_thinking or 0, 0)
            most = whole_number("Most thinking tokens", self.max_thinking, 0)
            thinking = Thinking(least, most, unescaped(self.thinking_end) or None, unescaped(self.answer_prefix))
        return Settings(
            prompt=messages if self.system.strip() else prompt,
            constraint=constraint,
            max_tokens=whole_number("Max tokens", self.max_tokens, 1),
            temperature=self.temperature,
            top_p=self.top_p,
            seed=int(self.seed) if self.seed.strip() else None,
            chat=None if self.use_chat else False,
            prefix=unescaped(self.prefix),
            continuation=continuation,
            thinking=thinking,
            finish_in_budget=self.finish_in_budget,
        )


FIELD_NAMES = [field.name for field in fields(Form)]


def unescaped(text: str) -> str:
    r"""A one-line field can't hold a newline, so `\n` stands for one."""
    return text.replace("\\n", "\n")
