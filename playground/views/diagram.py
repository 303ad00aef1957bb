"""Fold an automaton into a diagram that a person can read, and remember where each transition went.

A run of literal characters becomes one edge. In JSON, escapes and optional spaces are folded in as well.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

WHOLE_UP_TO = 60
_NEIGHBOURHOOD = 24
_MOST_EDGES = 150
_MOST_JOINED = 8
_HEX_DIGITS = 4

Move = tuple[int, int]


@dataclass
class Edge:
    """`moves` are the automaton's transitions that this edge stands for. `spaces` are those that the label omits."""

    source: int
    target: int
    label: str
    is_literal: bool
    moves: set[Move] = field(default_factory=set)
    spaces: set[Move] = field(default_factory=set)


@dataclass(frozen=True)
class Place:
    """The last node passed and, between two nodes, the edges that the text may be on and the moves made since."""

    node: int = 0
    edges: tuple[int, ...] = ()
    moves: tuple[Move, ...] = ()

    @property
    def edge(self) -> int | None:
        """An optional space, or the start of an escape, can lead into several edges. It has then taken none yet."""
        return self.edges[0] if len(self.edges) == 1 else None


class Diagram:
    """Nodes keep their state's number. The other states lie inside edges."""

    def __init__(self, automaton: dict[str, Any], is_json: bool) -> None:
        self.states: int = automaton["states"]
        self.accepting = set(automaton["accepting"])
        self._out: dict[int, list[Edge]] = {state: [] for state in range(self.states)}
        for source, target, label, is_literal in automaton["edges"]:
            self._out[source].append(Edge(source, target, label, is_literal, {(source, target)}))
        if is_json:
            self._fold_escapes()
            self._fold_optional_spaces()
        self._fold_literal_runs()
        self.nodes = set(self._out)
        self.edges = [edge for edges in self._out.values() for edge in edges]
        self._leaving: dict[int, list[int]] = defaultdict(list)
        for number, edge in enumerate(self.edges):
            self._leaving[edge.source].append(number)

    def follow(self, path: Sequence[int], place: Place) -> tuple[list[int], Place]:
        """The edges that a path of states takes, and the place where it ends. `place` is where the last path ended."""
        used: list[int] = []
        if path[0] in self.nodes:
            place = Place(path[0])
        for move in pairwise(path):
            possible = place.edges or self._leaving[place.node]
            fitting = tuple(number for number in possible if move in self.edges[number].moves)
            place = Place(place.node, fitting, (*place.moves, move))
            if move[1] in self.nodes:
                used += [number for number in place.edges if self.edges[number].target == move[1]]
                place = Place(move[1])
        return list(dict.fromkeys(used if place.edge is None else [*used, place.edge])), place

    def written(self, place: Place) -> str:
        """The part of its edge's label that the text has written."""
        edge = self.edges[place.edges[0]]
        return edge.label[: sum(move not in edge.spaces for move in place.moves)] if edge.is_literal else ""

    @property
    def is_drawn_whole(self) -> bool:
        return len(self.nodes) <= WHOLE_UP_TO and len(self.edges) <= _MOST_EDGES

    def around(self, node: int, edges: list[int]) -> tuple[set[int], list[int]]:
        """The nodes and edges to draw: all of a small diagram, or else these edges and what lies just ahead."""
        if self.is_drawn_whole:
            return self.nodes, list(range(len(self.edges)))
        nodes = list(
            dict.fromkeys([node, *(end for n in edges for end in (self.edges[n].source, self.edges[n].target))])
        )
        drawn = dict.fromkeys(edges)
        for source in nodes:
            for number in self._leaving[source]:
                target = self.edges[number].target
                if target not in nodes and len(nodes) < _NEIGHBOURHOOD + len(edges):
                    nodes.append(target)
                if target in nodes and len(drawn) < _MOST_EDGES:
                    drawn[number] = None
        return {node, *(end for n in drawn for end in (self.edges[n].source, self.edges[n].target))}, sorted(drawn)

    def goes_on_from(self, node: int, drawn: list[int]) -> bool:
        return not set(self._leaving[node]) <= set(drawn)

    def _literal(self, state: int, character: str) -> Edge | None:
        return next((edge for edge in self._out[state] if edge.is_literal and edge.label == character), None)

    def _fold_escapes(self) -> None:
        inside: set[int] = set()
        for state in range(self.states):  # breadth-first numbers put an escape's states after the one it starts from
            if state in inside or not (backslash := self._literal(state, "\\")):
                continue
            moves, landings = self._escape(backslash, inside)
            self._out[state].remove(backslash)
            for landing in sorted(landings):
                plain = next((e for e in self._out[state] if e.target == landing and not e.is_literal), None)
                if plain is None:
                    self._out[state].append(Edge(state, landing, "escape", False, set(moves)))
                else:
                    plain.moves |= moves
        for state in inside:
            del self._out[state]

    def _escape(self, backslash: Edge, inside: set[int]) -> tuple[set[Move], set[int]]:
        """The transitions of the escapes that start here, and the states that they lead to."""
        moves, landings = set(backslash.moves), set()
        pending = [(backslash.target, 0)]  # a state, and how many hex digits are owed after `\u`
        for state, owed in pending:
            inside.add(state)
            for edge in self._out[state]:
                moves |= edge.moves
                left = _HEX_DIGITS if not owed and edge.is_literal and edge.label == "u" else max(0, owed - 1)
                second_half = owed == 1 and len(self._out[edge.target]) == 1 and self._literal(edge.target, "\\")
                if second_half:
                    inside.add(edge.target)
                    moves |= second_half.moves
                onward = (second_half.target, 0) if second_half else (edge.target, left)
                if not left and not second_half:
                    landings.add(edge.target)
                elif onward not in pending:
                    pending.append(onward)
        return moves, landings

    def _fold_optional_spaces(self) -> None:
        """A space is optional where every way on after it is also open without it. Those edges then stand for both."""
        optional = []
        for state, edges in self._out.items():
            if (space := self._literal(state, " ")) and not self._literal(space.target, " "):
                spaced = {(edge.label, edge.target) for edge in self._out[space.target]}
                if spaced and spaced <= {(edge.label, edge.target) for edge in edges}:
                    optional.append(space)
        # A state that is drawn anyway keeps the spaces that lead to it.
        folded = set(map(id, optional))
        drawn = {0} | {edge.target for edges in self._out.values() for edge in edges if id(edge) not in folded}
        for space in (space for space in optional if space.target not in drawn):
            self._out[space.source].remove(space)
            direct = {(edge.label, edge.target): edge for edge in self._out[space.source]}
            for edge in self._out[space.target]:
                direct[edge.label, edge.target].moves |= edge.moves | space.moves
                direct[edge.label, edge.target].spaces |= space.moves
        reached = {0} | {edge.target for edges in self._out.values() for edge in edges}
        self._out = {state: edges for state, edges in self._out.items() if state in reached}

    def _fold_literal_runs(self) -> None:
        """A minimal machine shares the `e` of `true` and `false`. Such a meeting inside a word is folded away too."""
        incoming = defaultdict(list)
        for edge in (edge for edges in self._out.values() for edge in edges):
            incoming[edge.target].append(edge)
        inner = [state for state in self._out if state and state not in self.accepting and len(self._out[state]) == 1]
        for state in sorted(inner, key=lambda state: len(incoming[state])):
            [after], arriving = self._out[state], incoming[state]
            in_a_word = len(arriving) <= _MOST_JOINED and all(
                (e.label[-1] + after.label[0]).isalpha() for e in arriving
            )
            if (len(arriving) == 1 or in_a_word) and all(edge.is_literal for edge in [after, *arriving]):
                for before in arriving:
                    before.label, before.target = before.label + after.label, after.target
                    before.moves |= after.moves
                    before.spaces |= after.spaces
                incoming[after.target] = [edge for edge in incoming[after.target] if edge is not after] + arriving
                del self._out[state]
