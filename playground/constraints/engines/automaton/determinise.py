"""Have `outlines_core` turn an expression into a deterministic machine over a handful of symbols."""

from collections.abc import Callable, Iterable
from functools import cache

from outlines_core import Index, Vocabulary

from playground.constraints import charsets
from playground.constraints.engines.automaton.graph import Graph, TooLarge, explore, minimal
from playground.constraints.expression import Expression, rust_class, to_rust

_GUARD = "##"
_MAX_SYMBOLS = 50_000


def determinise(
    expression: Expression, symbols_of: Callable[[Expression], Iterable[int]], symbol_count: int, max_states: int
) -> Graph:
    """`symbols_of` gives the symbols, each below `symbol_count`, that an atom of the expression stands for."""
    if symbol_count > _MAX_SYMBOLS:
        raise TooLarge
    # outlines_core refuses a state with no way out, so an empty set becomes a symbol that is dropped afterwards.
    never, guard, end = symbol_count, symbol_count + 1, symbol_count + 2
    vocabulary = Vocabulary(end, {_letter(symbol): [symbol] for symbol in range(never + 1)} | {_GUARD: [guard]})

    @cache
    def spell(atom: Expression) -> str:
        return rust_class(charsets.of("".join(map(_letter, symbols_of(atom))) or _letter(never)))

    # Left to itself, outlines_core stops at the first alternative that matches, so `[1-9]|10` loses `10`. With `\z`
    # nothing matches early, and the optional guard keeps it from failing on a start state that can't match yet.
    try:
        index = Index(rf"(?:{_GUARD}(?:{to_rust(expression, spell)})\z)?", vocabulary)
    except ValueError as error:
        raise TooLarge from error
    transitions, finals = index.get_transitions(), index.get_final_states()
    graph = explore(
        transitions[index.get_initial_state()][guard],
        lambda state: ((symbol, target) for symbol, target in transitions.get(state, {}).items() if symbol < never),
        finals.__contains__,
        max_states,
    )
    return minimal(graph)


def _letter(symbol: int) -> str:
    """A character to stand for the symbol. The first 92 are one byte long, and none is part of the guard."""
    return chr(ord("#") + 1 + symbol)
