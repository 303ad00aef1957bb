"""The settings of a run, checked once on the way in."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, cast

from playground.arguments import check_text, checked, whole_number
from playground.constraints.constraint import Constraint
from playground.constraints.kinds import as_constraint, kind_of
from playground.errors import PlaygroundError
from playground.limits import current_limits, past_limit
from playground.models.prompt import Prompt, render_prompt
from playground.models.protocol import Tokenizer
from playground.scoring.options import Spellings, as_spellings

DEFAULT_MAX_TOKENS = 256


@checked
@dataclass(frozen=True)
class Continuation:
    """When the model would stop, write `text` instead and let it go on, `tries` times.

    Later rounds run under `constraint`, by default the run's own. After each round the `probe` options are scored, on
    a fork that first writes `probe_prefix`.
    """

    text: str = " But wait,"
    tries: int = 3
    constraint: Any = None
    probe: Iterable[Any] | None = None
    probe_prefix: str = "\nFinal answer: "

    def __post_init__(self) -> None:
        check_text("The continuation text", self.text)
        check_text("probe_prefix", self.probe_prefix)
        whole_number("tries", self.tries, 0)
        if self.tries > current_limits().tries:
            raise PlaygroundError(past_limit(f"{self.tries:,} tries are too many", "tries"))
        if self.tries and not self.text:
            raise PlaygroundError('The continuation text is empty. Give one, such as " But wait,", or set tries to 0.')
        object.__setattr__(self, "constraint", as_constraint(self.constraint))
        object.__setattr__(self, "probe", None if self.probe is None else as_spellings(self.probe))


@checked
@dataclass(frozen=True)
class Thinking:
    """Let the model write freely before it answers. It stops with its end token, or by writing `end`."""

    min_tokens: int = 0
    max_tokens: int = 256
    end: str | None = None
    answer_prefix: str = "\nFinal answer: "

    def __post_init__(self) -> None:
        for name in ("min_tokens", "max_tokens"):
            whole_number(f"Thinking's {name}", getattr(self, name), 0)
        if self.min_tokens > self.max_tokens:
            raise PlaygroundError(f"Thinking's min_tokens ({self.min_tokens}) is above max_tokens ({self.max_tokens}).")
        check_text("Thinking's end", "" if self.end is None else self.end)
        check_text("answer_prefix", self.answer_prefix)


@checked
@dataclass(frozen=True)
class Settings:
    """The arguments of `generate`. The two caps on a JSON value's length are for `Jsonformer`."""

    prompt: Any
    constraint: Constraint | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS
    temperature: float = 0
    top_p: float = 1
    seed: int | None = None
    chat: bool | None = None
    prefix: str = ""
    continuation: Continuation | None = None
    thinking: Thinking | None = None
    finish_in_budget: bool = False
    string_tokens: int | None = None
    number_tokens: int | None = None

    def __post_init__(self) -> None:
        whole_number("max_tokens", self.max_tokens, 1)
        whole_number("seed", self.seed or 0, 0)
        if not 0 <= self.temperature < math.inf:
            raise PlaygroundError(f"temperature must be a number, 0 or more, not {self.temperature!r}.")
        if not 0 < self.top_p <= 1:
            raise PlaygroundError(f"top_p must be above 0 and at most 1, not {self.top_p!r}.")
        for name in ("temperature", "top_p"):
            object.__setattr__(self, name, float(getattr(self, name)))

    @property
    def tries(self) -> int:
        return self.continuation.tries if self.continuation else 0

    @property
    def answer_tries(self) -> int:
        """With thinking the tries are spent there, and there is one answer."""
        return 0 if self.thinking else self.tries

    def constraint_of(self, attempt: int) -> Constraint | None:
        later = self.continuation and self.continuation.constraint
        return later if later and attempt and self.answer_tries else self.constraint

    @property
    def probe(self) -> Spellings:
        return cast(Spellings, (self.continuation and self.continuation.probe) or {})

    def rendered(self, tokenizer: Tokenizer) -> Prompt:
        return render_prompt(tokenizer, self.prompt, self.chat, self.prefix, bool(self.thinking))

    def without_probe(self) -> "Settings":
        return replace(self, continuation=self.continuation and replace(self.continuation, probe=None))

    def to_dict(self) -> dict[str, Any]:
        return _plain(self) | {
            "continuation": self.continuation and _plain(self.continuation),
            "thinking": self.thinking and asdict(self.thinking),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Settings":
        try:
            continuation = data["continuation"] and Continuation(**_compiled(data["continuation"]))
            thinking = data["thinking"] and Thinking(**data["thinking"])
            arguments: dict[str, Any] = _compiled(data) | {"continuation": continuation, "thinking": thinking}
            return cls(**arguments)
        except (KeyError, TypeError) as error:
            raise PlaygroundError(f"The run's settings are damaged: {error}.") from error


def _plain(settings: Settings | Continuation) -> dict[str, Any]:
    data = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return data | {"constraint": settings.constraint and settings.constraint.to_dict()}


def _compiled(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"constraint": data["constraint"] and kind_of(data["constraint"]).from_dict(data["constraint"])}
