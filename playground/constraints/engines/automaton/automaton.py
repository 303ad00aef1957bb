"""The automaton: minimal, deterministic and over characters. Decoding walks the same one that the page draws."""

import random
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playground.arguments import checked
from playground.constraints import charsets
from playground.constraints.charsets import CharSet
from playground.constraints.engines.automaton.alphabet import Alphabet
from playground.constraints.engines.automaton.graph import Graph, TooLarge
from playground.constraints.engines.automaton.lookaround import build_graph, without_anchors
from playground.constraints.expression import ANY, Chars, Expression, assertions
from playground.errors import PlaygroundError

# A machine may pass through this many times the limit on states before it is made minimal.
_SLACK = 3
_ATOMS_PER_STATE = 5
_MAX_TABLE_CELLS = 20_000_000
_LONGEST_LABEL = 28


def surely_too_large(expression: Expression, max_states: int) -> bool:
    """For an expression with no lookaround."""
    return expression.longest_path > max_states or expression.size > _ATOMS_PER_STATE * max_states


class Automaton:
    """States are numbered from 0, the start, in breadth-first order. From each, an accepting one can be reached."""

    def __init__(self, graph: Graph, alphabet: Alphabet, typed: dict[CharSet, str]) -> None:
        self.moves = graph.moves
        self.accepting = graph.accepting
        self.alphabet = alphabet
        self._typed = {alphabet.classes_in(chars): label for chars, label in typed.items()}
        self._labels: dict[frozenset[int], tuple[str, bool]] = {}

    @classmethod
    def of(cls, expression: Expression, max_states: int) -> "Automaton":
        """Raises TooLarge. It can also hang or abort in native code, so users' input belongs in the worker."""
        if expression.width[0] > max_states or expression.size > _ATOMS_PER_STATE * max_states:
            raise TooLarge
        plain = without_anchors(expression)
        sets = [node for node in plain.walk() if isinstance(node, Chars)] + ([ANY] if assertions(plain) else [])
        alphabet = Alphabet.separating(node.chars for node in sets)
        graph = build_graph(plain, alphabet, _SLACK * max_states)
        if len(graph.moves) > max_states or len(graph.moves) * len(alphabet) > _MAX_TABLE_CELLS:
            raise TooLarge
        return cls(graph, alphabet, {node.chars: node.label for node in reversed(sets) if node.label and node.chars})

    def __len__(self) -> int:
        return len(self.moves)

    def __repr__(self) -> str:
        return f"<Automaton with {len(self)} states>"

    @checked
    def walk(self, text: str, state: int = 0) -> list[int]:
        """The states passed while reading the text, `state` first. It stops where the text leaves the machine."""
        if not 0 <= state < len(self):
            raise PlaygroundError(f"state must be from 0 to {len(self) - 1}, not {state}.")
        path = [state]
        for character in text:
            target = self.moves[path[-1]].get(self.alphabet.class_of(ord(character)))
            if target is None:
                break
            path.append(target)
        return path

    def to_dict(self) -> dict[str, Any]:
        """Plain data for drawing. Each edge is [source, target, label, whether the label is one literal character]."""
        return {"states": len(self), "accepting": sorted(self.accepting), "edges": self._edges}

    @cached_property
    def _edges(self) -> list[list[Any]]:
        edges = []
        for source, row in enumerate(self.moves):
            by_target = defaultdict(list)
            for symbol, target in row.items():
                by_target[target].append(symbol)
            edges += [[source, target, *self.label(frozenset(symbols))] for target, symbols in by_target.items()]
        return edges

    def chars_of(self, classes: frozenset[int]) -> CharSet:
        return charsets.from_ranges(span for number in classes for span in self.alphabet.members[number])

    def label(self, classes: frozenset[int]) -> tuple[str, bool]:
        """A name for these classes, as typed where that is possible, and whether it is one literal character."""
        if classes not in self._labels:
            chars = self.chars_of(classes)
            single = charsets.count(chars) == 1
            self._labels[classes] = (chr(chars[0][0]) if single else self._class_label(classes, chars), single)
        return self._labels[classes]

    def _class_label(self, classes: frozenset[int], chars: CharSet) -> str:
        if typed := self._typed.get(classes):
            return "any but \\n" if typed == "." and not charsets.contains(chars, "\n") else _shortened(typed, chars)
        names = [charsets.notation(chars)]
        for known, label in self._typed.items():
            if label != "." and (known < classes or classes < known):
                difference = charsets.notation(self.chars_of(known ^ classes))
                names.append(_either(label, difference) if known < classes else f"{label} but not {difference}")
        return min(names, key=lambda name: ("…" in name, len(name)))

    @cached_property
    def table(self) -> NDArray[np.int32]:
        """[state, class] -> state. The last row is a dead state, and the last column leaves the state as it is."""
        table = np.full((len(self) + 1, len(self.alphabet) + 1), len(self), dtype=np.int32)
        for state, row in enumerate(self.moves):
            table[state, list(row)] = list(row.values())
        table[:, -1] = np.arange(len(self) + 1)
        return table

    def distances(self, cost: dict[int, int]) -> list[float]:
        """The cheapest way from each state to acceptance, using only the classes in `cost`."""
        incoming = defaultdict(list)
        for source, row in enumerate(self.moves):
            for symbol, target in row.items():
                if symbol in cost:
                    incoming[target].append((source, cost[symbol]))
        best = [float("inf")] * len(self)
        waiting, distance = defaultdict(list, {0: list(self.accepting)}), 0
        while waiting:
            for state in waiting.pop(distance, []):
                if best[state] > distance:
                    best[state] = distance
                    for source, price in incoming[state]:
                        waiting[distance + price].append(source)
            distance += 1
        return best

    def sample(self, rng: random.Random) -> str:
        """A random text that the machine accepts. It wanders for a while, then heads for the nearest end."""
        distance = self._characters_to_go
        state, text, patience = 0, "", distance[0] + rng.randint(2, 14)
        while self.moves[state] and not (state in self.accepting and (len(text) >= patience or rng.random() < 0.1)):
            row = self.moves[state]
            symbols = [s for s in row if len(text) < patience or distance[row[s]] < distance[state]]
            symbol = rng.choices(symbols, [self._appeal[s] for s in symbols])[0]
            text += rng.choice(self._plain_members[symbol] or self.example_of(symbol))
            state = row[symbol]
        return text

    def through_each_edge(self, most: int = 600) -> list[str]:
        """Short texts that between them take each transition, with a plain member of its class and with its ends."""
        distance, reaching, texts = self._characters_to_go, {0: ""}, [""] * (0 in self.accepting)
        for state, row in enumerate(self.moves):  # in breadth-first order, so each has been reached
            for symbol, target in row.items():
                reaching.setdefault(target, reaching[state] + self.example_of(symbol))
                ending, members = "", self.alphabet.members[symbol]
                while distance[target] and len(texts) < most:
                    step, target = min(self.moves[target].items(), key=lambda move: distance[move[1]])
                    ending += self.example_of(step)
                characters = dict.fromkeys([self.example_of(symbol), chr(members[0][0]), chr(members[-1][1])])
                texts += [reaching[state] + character + ending for character in characters if len(texts) < most]
        return texts

    def example_of(self, symbol: int) -> str:
        return self._plain_members[symbol][:1] or chr(self.alphabet.members[symbol][0][0])

    @cached_property
    def _appeal(self) -> list[float]:
        """Samples read best with mostly letters and digits, and few spaces."""
        return [len(plain) if plain.isalnum() else 0.3 if plain.strip() else 0.01 for plain in self._plain_members]

    @cached_property
    def _characters_to_go(self) -> list[float]:
        return self.distances(dict.fromkeys(range(len(self.alphabet)), 1))

    @cached_property
    def _plain_members(self) -> list[str]:
        """The printable ASCII characters of each class: only the letters and digits, if it has any."""
        members = [""] * len(self.alphabet)
        for point in range(0x20, 0x7F):
            members[self.alphabet.class_of(point)] += chr(point) * (chr(point) != "\\")
        return ["".join(filter(str.isalnum, found)) or found for found in members]


def _shortened(typed: str, chars: CharSet) -> str:
    return charsets.visible(typed) if typed != "." and len(typed) <= _LONGEST_LABEL else charsets.notation(chars)


def _either(typed: str, extra: str) -> str:
    """`[a-z]` and `[.]` make `[a-z.]`."""
    bodies = [re.fullmatch(r"\[(?!\^)(.*[^-])\]|(\\[dsw])", label) for label in (typed, extra)]
    return f"[{''.join(body[1] or body[2] for body in bodies if body)}]" if all(bodies) else f"{typed} or {extra}"
