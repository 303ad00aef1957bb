"""Ask each stock engine about a constraint. Each has a worker of its own, so none holds up typing or another."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, Literal, TypeVar

from playground.constraints.isolation import Pool, WorkerLost, isolated
from playground.constraints.stock.matchers import ENGINES, Refused, Syntax, load
from playground.constraints.stock.search import Subject, admits, differences
from playground.limits import Limits

Result = TypeVar("Result")

_POOLS = {engine: Pool(most=1) for engine in ENGINES}
_LOAD_SECONDS, _COMPILE_SECONDS, _SEARCH_SECONDS = 120, 2, 20
_TORCH_MEGABYTES = 16_000  # of address space, which XGrammar's import of torch reserves and doesn't use
_INSTALL = "`pip install --no-deps xgrammar apache-tvm-ffi` brings it, with no need for triton."


@dataclass(frozen=True)
class Portability:
    """What one engine does with a constraint, as it is shipped and with its defaults.

    "agrees" means only that no difference was found, and "fails" that it hung or crashed. `loses` are valid texts that
    it refuses, and `leaks` invalid ones that it accepts. `policies` are its choices on white space and keys.
    """

    verdict: Literal["agrees", "differs", "refuses", "fails", "missing"]
    message: str
    version: str | None = None
    loses: tuple[str, ...] = ()
    leaks: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()


def portability(subject: Subject, limits: Limits) -> dict[str, Portability]:
    return _on_each(lambda engine: _of(engine, subject, limits))


def admitting(syntax: Syntax, source: str, text: str, limits: Limits) -> list[str]:
    """The names of the engines that accept this text."""

    def accepts(engine: str) -> bool:
        with suppress(ImportError, Refused, WorkerLost):
            _loaded(engine, limits)
            return bool(_call(engine, limits, _COMPILE_SECONDS, admits, engine, syntax, source, text))
        return False

    return [ENGINES[engine][0] for engine, does in _on_each(accepts).items() if does]


def _on_each(work: Callable[[str], Result]) -> dict[str, Result]:
    with ThreadPoolExecutor(len(ENGINES)) as threads:
        return dict(zip(ENGINES, threads.map(work, ENGINES), strict=True))


def _call(engine: str, limits: Limits, seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    roomy = replace(limits, compile_megabytes=limits.compile_megabytes + _TORCH_MEGABYTES * (engine == "xgrammar"))
    return isolated(function, *arguments, limits=roomy, seconds=seconds, pool=_POOLS[engine])


def _loaded(engine: str, limits: Limits) -> str:
    if find_spec(ENGINES[engine][1]) is None:
        raise ImportError("It is not installed")
    return _call(engine, limits, _LOAD_SECONDS, load, engine)


def _of(engine: str, subject: Subject, limits: Limits) -> Portability:
    version, stage = None, "Loading it"
    try:
        version, stage = _loaded(engine, limits), "Compiling, for only 255 tokens,"
        _call(engine, limits, _COMPILE_SECONDS, admits, engine, subject.syntax, subject.text, None)
        stage = "The search"
        loses, leaks, policies = _call(engine, limits, _SEARCH_SECONDS, differences, engine, subject)
    except ImportError as error:
        return Portability("missing", f"{error}. {_INSTALL}")
    except Refused as refusal:
        words = " ".join(re.sub(r"\[\d\d:\d\d:\d\d\] \S+:\d+: ", "", str(refusal)).split("\nStack trace")[0].split())
        return Portability("refuses", words[:300], version)
    except WorkerLost as lost:
        return Portability("fails", f"{stage} {lost}.", version)
    if not loses and not leaks:
        return Portability("agrees", "No difference was found.", version, policies=policies)
    broken = ", ".join(dict.fromkeys(filter(None, leaks.values())))
    found = ["refuses valid texts"] * bool(loses) + [
        f"accepts invalid texts{broken and f', which break {broken}'}"
    ] * bool(leaks)
    return Portability("differs", f"It {' and '.join(found)}.", version, tuple(loses), tuple(leaks), policies)
