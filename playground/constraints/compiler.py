"""Choose the engine: try each in turn in the worker process, and keep the results of recent constraints."""

from dataclasses import replace
from functools import lru_cache

from playground.constraints.compiled import Compiled, Engine, Unsuitable
from playground.constraints.isolation import WorkerLost, isolated
from playground.constraints.regex.build import build_regex
from playground.constraints.schema.build import SchemaSource, build_schema
from playground.errors import ConstraintError, Diagnostic, PlaygroundError
from playground.limits import Limits, past_limit, setting_name

Source = str | SchemaSource

_ENGINES: dict[str, tuple[Engine, ...]] = {
    "auto": ("outlines", "llguidance"),
    "outlines": ("outlines",),
    "llguidance": ("llguidance",),
}
_MOST_FIXES = 8


def compile_source(source: Source, engine: str, limits: Limits) -> tuple[Compiled, str]:
    """The compiled constraint, and why the state machine was passed over if it was."""
    if not isinstance(engine, str) or engine not in _ENGINES:
        raise PlaygroundError(f'engine must be "auto", "outlines" or "llguidance", not {engine!r}.')
    try:
        return _compile(source, _ENGINES[engine], limits)
    except ConstraintError as error:
        raise ConstraintError(with_working_fixes(error.diagnostics, source, limits)) from None


def with_working_fixes(diagnostics: tuple[Diagnostic, ...], source: Source, limits: Limits) -> tuple[Diagnostic, ...]:
    """Drop each fix that doesn't compile."""
    fixes = list(dict.fromkeys(d.fix for d in diagnostics if d.fix is not None))[:_MOST_FIXES]
    working = [fix for fix in fixes if _compiles(fix if isinstance(source, str) else replace(source, text=fix), limits)]
    return tuple(d if d.fix in working else replace(d, fix=None, fix_label=None) for d in diagnostics)


def _compiles(source: Source, limits: Limits) -> bool:
    try:
        _compile(source, _ENGINES["auto"], limits)
    except ConstraintError:
        return False
    return True


@lru_cache(maxsize=64)
def _compile(source: Source, engines: tuple[Engine, ...], limits: Limits) -> tuple[Compiled, str]:
    _check_text(source, limits)
    refusals: dict[Engine, Unsuitable] = {}
    for engine in engines:
        try:
            compiled = isolated(
                build_regex if isinstance(source, str) else build_schema, source, engine, limits, limits=limits
            )
        except Unsuitable as refusal:
            refusals[engine] = refusal
        except WorkerLost as lost:
            setting = setting_name("compile_seconds" if "took" in str(lost) else "compile_megabytes")
            refusals[engine] = Unsuitable(f"compiling {lost} (the setting {setting} raises that limit)")
        else:
            return compiled, "".join(r.reason + (f" (at {r.pointer})" if r.pointer else "") for r in refusals.values())
    reasons = " ".join(f"With {engine}, {refusal.reason}." for engine, refusal in refusals.items())
    last = refusals[engines[-1]]
    raise _error(source, f"This can't be compiled. {reasons}", last.span, last.pointer)


def _check_text(source: Source, limits: Limits) -> None:
    text = source if isinstance(source, str) else source.text
    if isinstance(source, str) and len(text) > limits.regex_chars:
        message = past_limit(f"The pattern has {len(text):,} characters", "regex_chars", limits)
        raise _error(source, message, (limits.regex_chars, len(text)))
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise _error(
            source, "This is half of a character, which no model can write.", (error.start, error.end)
        ) from None
    if not isinstance(source, str) and size > limits.schema_bytes:
        raise _error(source, past_limit(f"The schema has {size:,} bytes", "schema_bytes", limits))


def _error(
    source: Source, message: str, span: tuple[int, int] | None = None, pointer: str | None = None
) -> ConstraintError:
    if isinstance(source, str):
        return ConstraintError([Diagnostic("error", message, span or (0, len(source)))])
    return ConstraintError([Diagnostic("error", message, span, pointer or "")])
