"""A small machine that reads UTF-8 one byte at a time and names the class of each character it completes.

Tokens are bytes and may stop inside a character; this is the bridge from them to an automaton over characters.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playground.constraints.engines.automaton.alphabet import UNUSED, Alphabet

BETWEEN = 0
"""The node between two characters."""

_CONTINUATIONS = slice(0x80, 0xC0)
# First and last lead byte, the bits of it that count, the bytes that follow, and the first code point of that length.
_FORMS = ((0xC2, 0xDF, 0x1F, 1, 0x80), (0xE0, 0xEF, 0x0F, 2, 0x800), (0xF0, 0xF4, 0x07, 3, 0x10000))


@dataclass(frozen=True)
class Utf8Reader:
    """After `byte` in `node`, the reader is in `next_node[node, byte]` and has read the class `symbol[node, byte]`.

    Inside a character the symbol is `len(alphabet)`, which moves no automaton. Bad UTF-8 reads as UNUSED.
    `endings[node]` lists the classes that the character begun there can still turn out to have.
    """

    next_node: NDArray[np.int32]
    symbol: NDArray[np.int32]
    endings: list[frozenset[int]]

    @classmethod
    def of(cls, alphabet: Alphabet) -> "Utf8Reader":
        inside = len(alphabet)
        next_node, symbol = [np.zeros(256, np.int32)], [np.zeros(256, np.int32)]
        symbol[BETWEEN][:0x80] = [alphabet.class_of(point) for point in range(0x80)]
        endings = [frozenset([inside])]
        known: dict[tuple[int, tuple[int, ...]], int] = {}
        uniform: dict[tuple[int, int], int] = {}

        def node_for(low: int, bytes_left: int, shortest: int) -> int:
            """The node that reads the last bytes of the code points from `low` on, or 0 if none of them is used."""
            step = 64 ** (bytes_left - 1)
            high = low + 64 * step - 1
            if high < shortest or low > 0x10FFFF:
                return BETWEEN
            classes = alphabet.classes_in(((low, high),))
            key = (bytes_left, min(classes)) if len(classes) == 1 and shortest <= low <= high <= 0x10FFFF else None
            if key in uniform:
                return uniform[key]
            starts = range(low, high + 1, step)
            row = tuple(alphabet.class_of(s) if step == 1 else node_for(s, bytes_left - 1, shortest) for s in starts)
            if any(row) and (bytes_left, row) not in known:
                known[bytes_left, row] = len(endings)
                next_node.append(np.zeros(256, np.int32))
                symbol.append(np.zeros(256, np.int32))
                if step == 1:
                    symbol[-1][_CONTINUATIONS] = row
                    endings.append(frozenset(row) - {UNUSED})
                else:
                    next_node[-1][_CONTINUATIONS] = row
                    symbol[-1][_CONTINUATIONS] = [inside if child else UNUSED for child in row]
                    endings.append(frozenset().union(*(endings[child] for child in set(row) - {BETWEEN})))
            node = known.get((bytes_left, row), BETWEEN)
            if key:
                uniform[key] = node
            return node

        for first, last, bits, following, shortest in _FORMS:
            for lead in range(first, last + 1):
                if node := node_for((lead & bits) << (6 * following), following, shortest):
                    next_node[BETWEEN][lead], symbol[BETWEEN][lead] = node, inside
        return cls(np.stack(next_node), np.stack(symbol), endings)
