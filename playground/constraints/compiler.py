"""Offer a constraint's language to each engine in turn, in the worker process, and keep the recent results."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from playground.constraints.engines.automaton.engine import AutomatonEngine
from playground.constraints.engines.engine import Engine
from playground.constraints.engines.llguidance.engine import LlguidanceEngine
from playground.constraints.isolation import WorkerLost, isolated
from playground.constraints.language import Language, NeedsStack, Source, Unsuitable
from playground.constraints.rules.rules import Rules
from playground.constraints.rules.saved import rules_to_dict
from playground.errors import ConstraintError, Diagnostic, PlaygroundError
from playground.limits import Limits, setting_name

_ENGINES: tuple[type[Engine], ...] = (AutomatonEngine, LlguidanceEngine)
_MOST_FIXES = 8


@dataclass(frozen=True)
class Compiled:
    engine: Engine
    note: str
    diagnostics: tuple[Diagnostic, ...]
    details: Any
    rules: dict[str, Any]  # in their saved form, which is flat, so that it crosses from the worker at any depth


def compile_source(source: Source, engine: str, limits: Limits) -> Compiled:
    if not (engines := tuple(e for e in _ENGINES if engine in ("auto", e.name))):
        raise PlaygroundError(f'engine must be "auto", "outlines" or "llguidance", not {engine!r}.')
    try:
        return _compile(source, engines, limits)
    except ConstraintError as error:
        raise ConstraintError(with_working_fixes(error.diagnostics, source, limits)) from None


def with_working_fixes(diagnostics: tuple[Diagnostic, ...], source: Source, limits: Limits) -> tuple[Diagnostic, ...]:
    """Drop each fix that doesn't compile."""
    fixes = list(dict.fromkeys(d.fix for d in diagnostics if d.fix is not None))[:_MOST_FIXES]
    working = [fix for fix in fixes if _compiles(replace(source, text=fix), limits)]
    return tuple(d if d.fix in working else replace(d, fix=None, fix_label=None) for d in diagnostics)


def _compiles(source: Source, limits: Limits) -> bool:
    try:
        _compile(source, _ENGINES, limits)
    except ConstraintError:
        return False
    return True


@lru_cache(maxsize=64)
def _compile(source: Source, engines: tuple[type[Engine], ...], limits: Limits) -> Compiled:
    try:
        source.text.encode()
    except UnicodeEncodeError as error:
        raise source.error("This is half of a character, which no model can write.", (error.start, error.end)) from None
    source.check_size(limits)
    refusals: dict[str, Unsuitable] = {}
    for engine in engines:
        passed_over = "".join(r.reason + (f" (at {r.pointer})" if r.pointer else "") for r in refusals.values())
        try:
            return isolated(_build, source, engine, passed_over, limits, limits=limits)
        except Unsuitable as refusal:
            refusals[engine.name] = refusal
        except WorkerLost as lost:
            setting = setting_name("compile_seconds" if "took" in str(lost) else "compile_megabytes")
            refusals[engine.name] = Unsuitable(f"compiling {lost} (the setting {setting} raises that limit)")
    reasons = " ".join(f"With {name}, {refusal.reason}." for name, refusal in refusals.items())
    last = refusals[engines[-1].name]
    raise source.error(f"This can't be compiled. {reasons}", last.span, last.pointer)


def _build(source: Source, engine: type[Engine], passed_over: str, limits: Limits) -> Compiled:
    language = _language(source, limits)
    compiled = engine.compile(language, limits)
    form = language.form
    rules = language.rules or (form.rules if isinstance(form, NeedsStack) else Rules({"root": form}))
    return Compiled(compiled, compiled.note(passed_over), language.diagnostics, language.details, rules_to_dict(rules))


@lru_cache(maxsize=1)
def _language(source: Source, limits: Limits) -> Language:
    """The same worker is usually the one that tries the next engine."""
    return source.language(limits)
