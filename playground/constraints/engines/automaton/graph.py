"""A deterministic machine over numbered symbols, as it is while being built, and how to make it minimal."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

State = TypeVar("State", bound=Hashable)


class TooLarge(Exception):
    """The machine would pass the limit on states."""


@dataclass(frozen=True)
class Graph:
    """State 0 is the start. `moves[state]` maps a symbol to the next state, and lacks the symbols that fail."""

    moves: list[dict[int, int]]
    accepting: frozenset[int]


def explore(
    start: State,
    moves_from: Callable[[State], Iterable[tuple[int, State]]],
    accepts: Callable[[State], bool],
    max_states: int,
) -> Graph:
    """Number the states that can be reached from `start`, breadth first."""
    numbers, states, moves = {start: 0}, [start], []
    for state in states:
        row = {}
        for symbol, target in moves_from(state):
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            row[symbol] = numbers[target]
        moves.append(row)
        if len(states) > max_states:
            raise TooLarge
    return Graph(moves, frozenset(number for number, state in enumerate(states) if accepts(state)))


def minimal(graph: Graph) -> Graph:
    """Drop the states that can't reach acceptance, and merge those that no text tells apart."""
    incoming: list[list[tuple[int, int]]] = [[] for _ in graph.moves]
    for source, row in enumerate(graph.moves):
        for symbol, target in row.items():
            incoming[target].append((symbol, source))
    live = set(graph.accepting)
    pending = list(live)
    while pending:
        fresh = {source for _, source in incoming[pending.pop()]} - live
        live |= fresh
        pending += fresh
    if 0 not in live:
        return Graph([{}], frozenset())

    block_of = _refine([set(graph.accepting), live - graph.accepting], incoming)
    example = {block: state for state, block in block_of.items()}
    return explore(
        block_of[0],
        lambda block: ((s, block_of[t]) for s, t in sorted(graph.moves[example[block]].items()) if t in live),
        lambda block: example[block] in graph.accepting,
        len(live),
    )


def _refine(blocks: list[set[int]], incoming: list[list[tuple[int, int]]]) -> dict[int, int]:
    """Hopcroft's method: split a block whenever a symbol takes only some of its states into another block."""
    block_of = {state: number for number, block in enumerate(blocks) for state in block}
    splitters = list(range(len(blocks)))
    while splitters:
        sources = defaultdict(list)
        for target in blocks[splitters.pop()]:
            for symbol, source in incoming[target]:
                sources[symbol].append(source)
        for group in sources.values():
            touched = defaultdict(set)
            for state in group:
                touched[block_of[state]].add(state)
            for number, inside in touched.items():
                if len(inside) < len(blocks[number]):
                    # Only the smaller half gets a new number and is queued, which bounds the work at n log n.
                    smaller = inside if 2 * len(inside) <= len(blocks[number]) else blocks[number] - inside
                    blocks[number] -= smaller
                    block_of.update(dict.fromkeys(smaller, len(blocks)))
                    splitters.append(len(blocks))
                    blocks.append(smaller)
    return block_of
