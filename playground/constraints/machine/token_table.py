"""An automaton crossed with a vocabulary: which tokens each position allows.

A position is a state plus a node of the UTF-8 reader, packed into one number. Its mask is worked out only when
decoding gets there, by walking all tokens through the automaton at once.
"""

from functools import cached_property, lru_cache
from math import inf
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Mask, Tokens
from playground.constraints.machine.automaton import Automaton
from playground.constraints.machine.utf8 import BETWEEN, Utf8Reader

Ints = NDArray[np.int64]
_CACHED_MASKS = 256


class TokenBytes:
    """A vocabulary's bytes in flat arrays, and what they can spell."""

    def __init__(self, vocabulary: Tokens) -> None:
        tokens = vocabulary.tokens
        self.tokens, self.end_ids = tokens, list(vocabulary.end_ids)
        self.data = np.frombuffer(b"".join(tokens), dtype=np.uint8)
        lengths = np.fromiter(map(len, tokens), dtype=np.int64, count=len(tokens))
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.longest = int(lengths.max(initial=1))
        text_ids = np.flatnonzero(lengths)
        first = self.data[self.starts[text_ids]]
        self.starting_with = [text_ids[first == byte] for byte in range(256)]
        self.single_bytes = np.isin(np.arange(256), self.data[self.starts[lengths == 1]])
        self.used_bytes = np.bincount(self.data, minlength=256) > 0


_token_bytes: WeakKeyDictionary[Tokens, TokenBytes] = WeakKeyDictionary()


class TokenTable:
    def __init__(self, automaton: Automaton, vocabulary: Tokens) -> None:
        if vocabulary not in _token_bytes:
            _token_bytes[vocabulary] = TokenBytes(vocabulary)
        self.automaton, self.bytes = automaton, _token_bytes[vocabulary]
        self.reader = Utf8Reader.of(automaton.alphabet)
        self.nodes = len(self.reader.endings)
        self.mask = lru_cache(_CACHED_MASKS)(self._mask)
        self._can_finish: dict[int, bool] = {}
        self._successors: dict[int, list[int]] = {}
        self._by_single_bytes = _ByteDistances(automaton, self.reader, self.bytes.single_bytes)

    def state_of(self, position: int) -> int:
        return position // self.nodes

    def is_complete(self, position: int) -> bool:
        return position % self.nodes == BETWEEN and self.state_of(position) in self.automaton.accepting

    def step(self, position: int, byte: int) -> int | None:
        """The position after one byte, or None if no matching text goes on this way."""
        state, node = divmod(position, self.nodes)
        target, symbol = int(self.reader.next_node[node, byte]), int(self.reader.symbol[node, byte])
        moves = self.automaton.moves[state]
        if target == BETWEEN:
            return moves[symbol] * self.nodes if symbol in moves else None
        return None if self.reader.endings[target].isdisjoint(moves) else state * self.nodes + target

    def next_bytes(self, position: int) -> list[int]:
        state, node = divmod(position, self.nodes)
        plausible = np.flatnonzero(self.automaton.table[state, self.reader.symbol[node]] != len(self.automaton))
        return [b for b in plausible.tolist() if b < 0x80 or self.step(position, b) is not None]

    def walk_tokens(self, position: int) -> tuple[Ints, Ints]:
        """The tokens whose bytes stay inside the automaton from here, and the position that each leads to."""
        table, reader, dead = self.automaton.table, self.reader, len(self.automaton)
        nothing = np.empty(0, np.int64)
        ids = np.concatenate([nothing, *(self.bytes.starting_with[b] for b in self.next_bytes(position))])
        offsets, ends = self.bytes.starts[ids], self.bytes.ends[ids]
        states, nodes = (np.full(len(ids), part, np.int64) for part in divmod(position, self.nodes))
        done_ids, done_positions = [nothing], [nothing]
        while len(ids):  # one turn per byte offset, over the tokens that are neither finished nor dead
            cells = nodes * 256 + self.bytes.data.take(offsets)
            states = table.take(states * table.shape[1] + reader.symbol.take(cells)).astype(np.int64)
            nodes, offsets = reader.next_node.take(cells).astype(np.int64), offsets + 1
            alive, last = states != dead, offsets == ends
            done, going = np.flatnonzero(alive & last), np.flatnonzero(alive & ~last)
            done_ids.append(ids[done])
            done_positions.append(states[done] * self.nodes + nodes[done])
            ids, offsets, ends, states, nodes = (array.take(going) for array in (ids, offsets, ends, states, nodes))
        return np.concatenate(done_ids), np.concatenate(done_positions)

    def _mask(self, position: int) -> Mask:
        ids, targets = self.walk_tokens(position)
        stuck = [target for target in np.unique(targets).tolist() if not self.can_finish(target)]
        mask = np.zeros(len(self.bytes.tokens), dtype=bool)
        mask[ids[~np.isin(targets, stuck)] if stuck else ids] = True
        mask[self.bytes.end_ids] = self.is_complete(position)
        mask.flags.writeable = False
        return mask

    def successors(self, position: int) -> list[int]:
        """The positions one token away that might still finish, the nearest to finishing first."""
        if position not in self._successors:
            targets = np.unique(self.walk_tokens(position)[1]).tolist()
            hopeful = [target for target in targets if self.fewest_bytes(target) < inf]
            self._successors[position] = sorted(hopeful, key=self.fewest_bytes)
        return self._successors[position]

    def fewest_bytes(self, position: int) -> float:
        """No way to finish is shorter. Infinite if each needs a byte that no token holds."""
        return self._by_used_bytes.at(*divmod(position, self.nodes))

    def enough_tokens(self, position: int) -> float:
        """The length of a way to finish in one-byte tokens. Infinite if the vocabulary lacks one of them."""
        return self._by_single_bytes.at(*divmod(position, self.nodes))

    @cached_property
    def _by_used_bytes(self) -> "_ByteDistances":
        return _ByteDistances(self.automaton, self.reader, self.bytes.used_bytes)

    def can_finish(self, position: int) -> bool:
        """Whether this vocabulary can spell a way to acceptance. One-byte tokens nearly always settle it at once."""
        if position not in self._can_finish:
            seen, pending = {position}, [position]
            while pending and self.enough_tokens(pending[-1]) == inf and not self._can_finish.get(pending[-1]):
                current = pending.pop()
                if self.fewest_bytes(current) < inf and current not in self._can_finish:
                    fresh = [target for target in reversed(self.successors(current)) if target not in seen]
                    seen.update(fresh)
                    pending += fresh
            self._can_finish.update({position: True} if pending else dict.fromkeys(seen, False))
        return self._can_finish[position]


class _ByteDistances:
    """How many bytes it takes to reach acceptance when only some bytes may be used."""

    def __init__(self, automaton: Automaton, reader: Utf8Reader, usable: Mask) -> None:
        self.moves = automaton.moves
        # For each node, the classes that usable bytes can complete and how many it takes. Children precede parents.
        self.costs: list[dict[int, int]] = [{} for _ in reader.endings]
        for node in [*range(1, len(reader.endings)), BETWEEN]:
            pairs = set(zip(reader.next_node[node][usable].tolist(), reader.symbol[node][usable].tolist(), strict=True))
            for child, symbol in pairs:
                for ending, cost in (self.costs[child] if child != BETWEEN else {symbol: 0}).items():
                    self.costs[node][ending] = min(cost + 1, self.costs[node].get(ending, 4))
        self.from_state = automaton.distances(self.costs[BETWEEN])

    def at(self, state: int, node: int) -> float:
        if node == BETWEEN:
            return self.from_state[state]
        moves = self.moves[state]
        return min(
            (cost + self.from_state[moves[s]] for s, cost in self.costs[node].items() if s in moves), default=inf
        )
