"""An automaton crossed with a vocabulary: which tokens each position allows.

A token can stop inside a character, so a state is not enough to say where a text stands. A position is a state together
with a node of the UTF-8 reader, packed into one number: `state * node_count + node`.

A position's mask is worked out only when decoding gets there, by walking all tokens through the automaton at once.
"""

from functools import cached_property, lru_cache
from math import inf

import numpy as np

from playground.constraints.engines.automaton.automaton import Automaton
from playground.constraints.engines.automaton.token_trie import Ints, TokenTrie, token_bytes
from playground.constraints.engines.automaton.utf8 import BETWEEN, Utf8Reader
from playground.constraints.guide import Mask, Tokens

_CACHED_MASKS = 256
_LONGEST_CHARACTER = 4  # bytes


class TokenTable:
    def __init__(self, automaton: Automaton, vocabulary: Tokens) -> None:
        self.automaton = automaton
        self.bytes = token_bytes(vocabulary)
        self.reader = Utf8Reader.of(automaton.alphabet)
        self.node_count = len(self.reader.endings)
        self.mask = lru_cache(_CACHED_MASKS)(self._mask)
        self.next_bytes = lru_cache(_CACHED_MASKS)(self._next_bytes)
        self._cached_read_trie = lru_cache(_CACHED_MASKS)(self._read_trie)
        self._can_finish: dict[int, bool] = {}
        self._successors: dict[int, list[int]] = {}
        self._by_single_bytes = _ByteDistances(automaton, self.reader, self.bytes.single_bytes)
        # For each state, whether one-byte tokens alone can't finish from it.
        self._needs_longer_tokens = np.isinf(self._by_single_bytes.from_state)

    def state_of(self, position: int) -> int:
        return position // self.node_count

    def is_complete(self, position: int) -> bool:
        state, node = divmod(position, self.node_count)
        return node == BETWEEN and state in self.automaton.accepting

    def step(self, position: int, byte: int) -> int | None:
        """The position after one byte, or None if no matching text goes on this way."""
        state, node = divmod(position, self.node_count)
        moves = self.automaton.moves[state]
        next_node = int(self.reader.next_node[node, byte])
        if next_node == BETWEEN:  # the byte ends a character, and the automaton moves
            symbol = int(self.reader.symbol[node, byte])
            return moves[symbol] * self.node_count if symbol in moves else None
        if self.reader.endings[next_node].isdisjoint(moves):  # no character that starts this way is allowed
            return None
        return state * self.node_count + next_node

    def _next_bytes(self, position: int) -> tuple[int, ...]:
        state, node = divmod(position, self.node_count)
        dead = len(self.automaton)
        targets = self.automaton.table[state, self.reader.symbol[node]]  # [byte]
        plausible = np.flatnonzero(targets != dead).tolist()
        # The table lets through any byte that leaves a character unfinished, so those need a closer look.
        return tuple(byte for byte in plausible if byte < 0x80 or self.step(position, byte) is not None)

    def _mask(self, position: int) -> Mask:
        """A token is allowed if its bytes stay inside the automaton, and the text can be finished after them."""
        ids, targets = self.walk_tokens(position)
        states = targets // self.node_count
        is_inside_character = targets != states * self.node_count
        # One-byte tokens can nearly always finish the text. Only where they may not is a search needed.
        doubtful = targets[self._needs_longer_tokens.take(states) | is_inside_character]
        dead_ends = [target for target in set(doubtful.tolist()) if not self.can_finish(target)]
        if dead_ends:
            ids = ids[~np.isin(targets, dead_ends)]
        mask = np.zeros(len(self.bytes.tokens), dtype=bool)
        mask[ids] = True
        mask[self.bytes.end_ids] = self.is_complete(position)
        mask.flags.writeable = False  # it is cached, and every run shares it
        return mask

    def walk_tokens(self, position: int) -> tuple[Ints, Ints]:
        """The tokens whose bytes stay inside the automaton from here, and the position that each leads to."""
        table = self.automaton.table
        dead = len(self.automaton)
        state, node = divmod(position, self.node_count)
        trie, symbols, last_nodes = self._cached_read_trie(node)
        states = np.full(len(symbols), dead, dtype=np.intp)  # the automaton's state at each node of the trie
        states[0] = state
        for level in trie.levels:
            parent_states = states.take(trie.parents[level])
            # This is `table[parent_states, symbols[level]]`, by the quicker way of a flat index.
            reached = table.take(parent_states * table.shape[1] + symbols[level])
            states[level] = reached
            if reached.min() == dead:  # the dead state has the highest number, so all are dead
                break
        last_states = states.take(trie.nodes)  # [token]
        alive = np.flatnonzero(last_states != dead)
        targets = last_states.take(alive) * self.node_count + last_nodes.take(alive)
        return trie.ids.take(alive), targets

    def _read_trie(self, node: int) -> tuple[TokenTrie, Ints, Ints]:
        """Run the UTF-8 reader from this node over the trie of the tokens that can follow. No state affects that.

        Returns the trie, the class read at each of its nodes, and the reader's node after each token.
        """
        trie = self.bytes.starting if node == BETWEEN else self.bytes.continuing
        symbols = np.zeros_like(trie.parents)
        reader_nodes = np.full_like(trie.parents, node)
        for level in trie.levels:
            cells = reader_nodes.take(trie.parents[level]) * 256 + trie.labels[level]  # flat indices of [node, byte]
            symbols[level] = self.reader.symbol.take(cells)
            reader_nodes[level] = self.reader.next_node.take(cells)
        return trie, symbols, reader_nodes.take(trie.nodes)

    def can_finish(self, position: int) -> bool:
        """Whether this vocabulary can spell a way to acceptance. One-byte tokens nearly always settle it at once."""
        if position in self._can_finish:
            return self._can_finish[position]
        seen = {position}
        pending = [position]
        while pending:
            current = pending.pop()
            if self.enough_tokens(current) < inf or self._can_finish.get(current):
                self._can_finish[position] = True
                return True
            if self.fewest_bytes(current) < inf and current not in self._can_finish:
                fresh = [target for target in reversed(self.successors(current)) if target not in seen]
                seen.update(fresh)
                pending += fresh
        self._can_finish.update(dict.fromkeys(seen, False))
        return False

    def successors(self, position: int) -> list[int]:
        """The positions one token away that might still finish, the nearest to finishing first."""
        if position not in self._successors:
            _, targets = self.walk_tokens(position)
            hopeful = [target for target in np.unique(targets).tolist() if self.fewest_bytes(target) < inf]
            self._successors[position] = sorted(hopeful, key=self.fewest_bytes)
        return self._successors[position]

    def fewest_bytes(self, position: int) -> float:
        """The length in bytes of the shortest way to finish. Infinite if every way needs a byte that no token holds."""
        state, node = divmod(position, self.node_count)
        return self._by_used_bytes.at(state, node)

    def enough_tokens(self, position: int) -> float:
        """The length of a way to finish in one-byte tokens. Infinite if the vocabulary lacks one of them."""
        state, node = divmod(position, self.node_count)
        return self._by_single_bytes.at(state, node)

    @cached_property
    def _by_used_bytes(self) -> "_ByteDistances":
        return _ByteDistances(self.automaton, self.reader, self.bytes.used_bytes)


class _ByteDistances:
    """How many bytes it takes to reach acceptance when only some bytes may be used."""

    def __init__(self, automaton: Automaton, reader: Utf8Reader, usable: Mask) -> None:
        self.moves = automaton.moves
        # For each of the reader's nodes: the classes that usable bytes can complete, and how many bytes each takes.
        self.costs: list[dict[int, int]] = [{} for _ in reader.endings]
        for node in [*range(1, len(reader.endings)), BETWEEN]:  # each comes after the nodes that it leads to
            costs = self.costs[node]
            next_nodes = reader.next_node[node][usable].tolist()
            symbols = reader.symbol[node][usable].tolist()
            for next_node, symbol in set(zip(next_nodes, symbols, strict=True)):
                costs_after = {symbol: 0} if next_node == BETWEEN else self.costs[next_node]
                for ending, cost in costs_after.items():
                    costs[ending] = min(cost + 1, costs.get(ending, _LONGEST_CHARACTER))
        self.from_state = automaton.distances(self.costs[BETWEEN])

    def at(self, state: int, node: int) -> float:
        if node == BETWEEN:
            return self.from_state[state]
        moves = self.moves[state]
        totals = [cost + self.from_state[moves[symbol]] for symbol, cost in self.costs[node].items() if symbol in moves]
        return min(totals, default=inf)
