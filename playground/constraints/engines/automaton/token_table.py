"""An automaton crossed with a vocabulary: which tokens each position allows.

A position is a state plus a node of the UTF-8 reader, packed into one number. Its mask is worked out only when
decoding gets there, by walking all tokens through the automaton at once.
"""

from functools import cached_property, lru_cache
from math import inf

import numpy as np

from playground.constraints.engines.automaton.automaton import Automaton
from playground.constraints.engines.automaton.token_trie import Ints, TokenTrie, token_bytes
from playground.constraints.engines.automaton.utf8 import BETWEEN, Utf8Reader
from playground.constraints.guide import Mask, Tokens

_CACHED_MASKS = 256


class TokenTable:
    def __init__(self, automaton: Automaton, vocabulary: Tokens) -> None:
        self.automaton, self.bytes = automaton, token_bytes(vocabulary)
        self.reader = Utf8Reader.of(automaton.alphabet)
        self.nodes = len(self.reader.endings)
        self.mask = lru_cache(_CACHED_MASKS)(self._mask)
        self._read_tokens = lru_cache(_CACHED_MASKS)(self._read_trie)
        self._can_finish: dict[int, bool] = {}
        self._successors: dict[int, list[int]] = {}
        self._by_single_bytes = _ByteDistances(automaton, self.reader, self.bytes.single_bytes)
        self._is_doubtful = np.isinf(self._by_single_bytes.from_state)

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
        table, dead = self.automaton.table, len(self.automaton)
        state, node = divmod(position, self.nodes)
        trie, symbols, last_nodes = self._read_tokens(node)
        states = np.full(len(symbols), dead, dtype=np.intp)  # the automaton's state at each node of the trie
        states[0] = state
        for level in trie.levels:
            states[level] = reached = table.take(states.take(trie.parents[level]) * table.shape[1] + symbols[level])
            if reached.min() == dead:
                break
        last_states = states.take(trie.nodes)
        alive = np.flatnonzero(last_states != dead)
        return trie.ids.take(alive), last_states.take(alive) * self.nodes + last_nodes.take(alive)

    def _read_trie(self, node: int) -> tuple[TokenTrie, Ints, Ints]:
        """The class read at each node of the trie, and the reader's node after each token. No state affects these."""
        trie = self.bytes.starting if node == BETWEEN else self.bytes.continuing
        symbols, nodes = np.zeros_like(trie.parents), np.full_like(trie.parents, node)
        for level in trie.levels:
            cells = nodes.take(trie.parents[level]) * 256 + trie.labels[level]
            symbols[level], nodes[level] = self.reader.symbol.take(cells), self.reader.next_node.take(cells)
        return trie, symbols, nodes.take(trie.nodes)

    def _mask(self, position: int) -> Mask:
        ids, targets = self.walk_tokens(position)
        states = targets // self.nodes
        doubtful = targets[self._is_doubtful.take(states) | (targets != states * self.nodes)]
        stuck = [target for target in set(doubtful.tolist()) if not self.can_finish(target)]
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
        moves, costs = self.moves[state], self.costs[node]
        return min((costs[s] + self.from_state[moves[s]] for s in costs if s in moves), default=inf)
