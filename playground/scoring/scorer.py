"""From the logits at each node of the options' tree to each option's probability."""

import copy
import heapq
from collections import defaultdict
from math import exp
from typing import Any, Self

import numpy as np

from playground.errors import PlaygroundError
from playground.models.logprobs import Floats, log_softmax, log_sum, top_indices
from playground.models.prompt import Prompt
from playground.models.protocol import Logits, Model, Request
from playground.results.scores import Branch, OptionScore, Scores
from playground.scoring.option_tree import OptionTree, Spelling, build_tree
from playground.scoring.terminators import starts_with_digit

_ELSEWHERE = 5
_ANYTHING = "…".encode()
_CLAIMED = -1e30
# Logits for this many nodes at a time: 50 MB with a vocabulary of 49,152 tokens.
_NODES_PER_PASS = 256


class OptionScorer:
    """Notes the logarithm of each edge as its node is visited. Two sums then go down the tree: the model's own, and
    the one renormalised at every fork."""

    def __init__(self, model: Model, prompt: Prompt, spellings: list[Spelling], end: str | None) -> None:
        self.layout = build_tree(model, prompt, spellings)
        _refuse_duplicates(self.layout, spellings)
        self.prompt, self.spellings, self.vocabulary = prompt, spellings, model.vocabulary
        self.end, self.counts_ends = end, end is not None
        self.edges = {0: (0.0, 0.0)}  # node -> the logprob of the edge into it, and of the path to it
        self.endings: list[dict[tuple[int, bytes], float]] = []  # for each node visited, by spelling and `rest`
        self.elsewhere: list[tuple[float, str]] = []

    def request(self) -> Request | None:
        """The logits of the next nodes, or None once all have been visited."""
        nodes = range(len(self.endings), len(self.layout.children))[:_NODES_PER_PASS]
        return Request(self.layout.before, self.layout.tree, nodes) if nodes else None

    def take(self, logits: Logits) -> None:
        for row in logits:
            self._visit(len(self.endings), row)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.edges, twin.endings = self.edges.copy(), self.endings.copy()
        return twin

    def scores(self) -> Scores:
        """The result, once every node has been visited."""
        elsewhere = tuple((text, exp(logprob)) for logprob, text in sorted(self.elsewhere, reverse=True))
        branches, ways = self._walk()
        return Scores(self._options(ways), tuple(branches), elsewhere, self.prompt.text, self.end, self.prompt.notes)

    def _visit(self, node: int, logits: Logits) -> None:
        """Each token's probability goes to one place, and is then struck out."""
        logprobs, layout, reached = log_softmax(logits), self.layout, self.edges[node][1]
        for child in layout.children[node]:
            weight = float(logprobs[token := layout.tree.tokens[child]])
            self.edges[child], logprobs[token] = (weight, reached + weight), _CLAIMED
        ends = {(end.spelling, end.rest): log_sum(logprobs[end.ids]) for end in layout.ends[node]}
        for end in layout.ends[node]:
            logprobs[end.ids] = _CLAIMED
        passed, number = layout.heirs[node]
        if number is not None:
            others = ~starts_with_digit(self.vocabulary)
            ends[number, _ANYTHING], logprobs[others] = log_sum(logprobs[others]), _CLAIMED
        if passed is not None:
            ends[passed, _ANYTHING] = log_sum(logprobs)
        elif self.counts_ends or not (ends or node in layout.lookaheads):
            self._note_escapes(node, reached, logprobs)
        self.endings.append(ends)

    def _ends_at(self, node: int) -> dict[tuple[int, bytes], float]:
        """A lookahead is not drawn: what it gives an option is part of that option's end at the node before."""
        ends = self.endings[node].copy()
        for child in self.layout.lookaheads.intersection(self.layout.children[node]):
            for (spelling, rest), weight in self.endings[child].items():
                key = (spelling, b"" if self.layout.leaves[spelling] == node else rest)
                ends[key] = float(np.logaddexp(ends.get(key, _CLAIMED), self.edges[child][0] + weight))
        return ends

    def _walk(self) -> tuple[list[Branch], dict[int, list[tuple[float, float]]]]:
        """The branches, and each spelling's ways to end, as a logprob and a masked one."""
        branches, ways, reached = list[Branch](), defaultdict(list), {0: (0.0, -1)}
        for node in (node for node in range(len(self.endings)) if node not in self.layout.lookaheads):
            masked, parent = reached[node]
            children = [child for child in self.layout.children[node] if child not in self.layout.lookaheads]
            ends = self._ends_at(node)
            total = log_sum(np.array([*(self.edges[child][0] for child in children), *ends.values()]))
            for child in children:
                token, weight = self.layout.tree.tokens[child], self.edges[child][0]
                reached[child] = (masked + weight - total, len(branches))
                branches.append(Branch(parent, self.vocabulary.piece(token), token, exp(weight), exp(weight - total)))
            for (spelling, rest), weight in ends.items():
                # With `end=None` an option has all that reaches its last token, and so nothing more further on.
                own = weight if self.counts_ends else _CLAIMED if rest else 0
                ways[spelling].append((self.edges[node][1] + own, masked + weight - total))
                label, text = self.spellings[spelling].label, rest.decode(errors="backslashreplace")
                branches.append(Branch(parent, text, None, exp(own), exp(weight - total), label))
        return branches, ways

    def _note_escapes(self, node: int, logprob: float, logprobs: Floats) -> None:
        if len(self.elsewhere) == _ELSEWHERE and logprob < self.elsewhere[-1][0]:
            return
        tree = self.layout.tree
        so_far = self.vocabulary.join([tree.tokens[n] for n in tree.ancestry(node)[1:]]).decode(errors="ignore")
        found = [(logprob + logprobs[t], so_far + self.vocabulary.piece(t)) for t in top_indices(logprobs, _ELSEWHERE)]
        self.elsewhere = heapq.nlargest(_ELSEWHERE, self.elsewhere + found)

    def _options(self, endings: dict[int, list[tuple[float, float]]]) -> tuple[OptionScore, ...]:
        by_label: dict[str, list[tuple[float, float, int]]] = {spelling.label: [] for spelling in self.spellings}
        for index, spelling in enumerate(self.spellings):
            by_label[spelling.label] += [(*ending, index) for ending in endings[index]]
        logprobs = {label: log_sum(np.array([way[0] for way in ways])) for label, ways in by_label.items()}
        total = log_sum(np.array(list(logprobs.values())))
        return tuple(
            OptionScore(
                choice=label,
                prob=exp(logprobs[label] - total),
                masked_prob=sum(exp(way[1]) for way in ways),
                logprob=logprobs[label],
                tokens=len(self.layout.tree.ancestry(self.layout.leaves[max(ways)[2]])) - 1,
                logprob_per_char=logprobs[label] / max(1, len(self.spellings[max(ways)[2]].text.strip())),
            )
            for label, ways in by_label.items()
        )


def _refuse_duplicates(layout: OptionTree, spellings: list[Spelling]) -> None:
    first_at: dict[tuple[int, Any], Spelling] = {}
    for leaf, spelling in zip(layout.leaves, spellings, strict=True):
        if (twin := first_at.setdefault((leaf, spelling.terminator), spelling)) is not spelling:
            raise PlaygroundError(
                f"The options {twin.label!r} and {spelling.label!r} are duplicates here: both give the same tokens."
            )
