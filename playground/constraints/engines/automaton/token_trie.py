"""A vocabulary as a tree of bytes, stored level by level so that NumPy can walk a whole level at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Tokens

Ints = NDArray[np.intp]


@dataclass(frozen=True)
class TokenTrie:
    """Node 0 is the root. Node n is reached from `parents[n]` by `labels[n]`, and token `ids[i]` ends at `nodes[i]`."""

    levels: list[slice]
    parents: Ints
    labels: Ints
    ids: Ints
    nodes: Ints

    @classmethod
    def of(cls, tokens: Sequence[bytes], chosen: list[int]) -> "TokenTrie":
        data = np.frombuffer(b"".join(tokens[token] for token in chosen), dtype=np.uint8)
        lengths = np.array([len(tokens[token]) for token in chosen], dtype=np.intp)
        starts, nodes = np.cumsum(lengths) - lengths, np.zeros(len(chosen), dtype=np.intp)
        levels, edges, count = [], [np.zeros(1, dtype=np.intp)], 1
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            distinct, which = np.unique(nodes[longer] * 256 + data[starts[longer] + depth], return_inverse=True)
            nodes[longer] = count + which
            levels.append(slice(count, count + len(distinct)))
            edges.append(distinct)
            count += len(distinct)
        parents, last_bytes = np.divmod(np.concatenate(edges), 256)
        return cls(levels, parents, last_bytes, np.array(chosen, dtype=np.intp), nodes)


class TokenBytes:
    """What every token table needs to know of one vocabulary."""

    def __init__(self, vocabulary: Tokens) -> None:
        tokens = self.tokens = vocabulary.tokens
        self.end_ids = list(vocabulary.end_ids)
        self.longest = max(map(len, tokens))
        # Between two characters only the first kind of token can follow, and inside a character only the second.
        self.starting = TokenTrie.of(tokens, [t for t, data in enumerate(tokens) if data and data[0] & 0xC0 != 0x80])
        self.continuing = TokenTrie.of(tokens, [t for t, data in enumerate(tokens) if data and data[0] & 0xC0 == 0x80])
        self.single_bytes = np.isin(np.arange(256), [data[0] for data in tokens if len(data) == 1])
        self.used_bytes = np.isin(np.arange(256), list(set(b"".join(tokens))))


_known: WeakKeyDictionary[Tokens, TokenBytes] = WeakKeyDictionary()


def token_bytes(vocabulary: Tokens) -> TokenBytes:
    if vocabulary not in _known:
        _known[vocabulary] = TokenBytes(vocabulary)
    return _known[vocabulary]
