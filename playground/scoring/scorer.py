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

_ELSEWHERE = 5
# Logits for this many nodes at a time: 50 MB with a vocabulary of 49,152 tokens.
_NODES_PER_PASS = 256


class OptionScorer:
    """Carries two logarithms down the tree: the model's own, and the one renormalised at every fork."""

    def __init__(self, model: Model, prompt: Prompt, spellings: list[Spelling], end: str | None) -> None:
        self.layout = build_tree(model, prompt, spellings)
        _refuse_duplicates(self.layout, spellings)
        self.prompt, self.spellings, self.vocabulary = prompt, spellings, model.vocabulary
        self.end, self.counts_ends = end, end is not None
        self.reached = {0: (0.0, 0.0, -1)}  # node -> logprob, masked logprob, index of the branch into it
        self.endings: dict[int, tuple[tuple[float, float], ...]] = defaultdict(tuple)
        self.branches: list[Branch] = []
        self.elsewhere: list[tuple[float, str]] = []
        self._visited = 0

    def request(self) -> Request | None:
        """The logits of the next nodes, or None once all have been visited."""
        nodes = range(self._visited, len(self.layout.children))[:_NODES_PER_PASS]
        return Request(self.layout.before, self.layout.tree, nodes) if nodes else None

    def take(self, logits: Logits) -> None:
        for row in logits:
            self._visit(self._visited, row)
            self._visited += 1

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.reached, twin.endings, twin.branches = self.reached.copy(), self.endings.copy(), self.branches.copy()
        return twin

    def scores(self) -> Scores:
        """The result, once every node has been visited."""
        elsewhere = tuple((text, exp(logprob)) for logprob, text in sorted(self.elsewhere, reverse=True))
        return Scores(self._options(), tuple(self.branches), elsewhere, self.prompt.text, self.end, self.prompt.notes)

    def _visit(self, node: int, logits: Logits) -> None:
        logprobs = log_softmax(logits)
        tree, children, ends = self.layout.tree, self.layout.children[node], self.layout.ends[node]
        logprob, masked, parent = self.reached[node]
        onward = [tree.tokens[child] for child in children]
        weights = [*map(float, logprobs[onward]), *(log_sum(logprobs[end.ids]) for end in ends)]
        total = log_sum(np.array(weights))
        for child, token, weight in zip(children, onward, weights, strict=False):
            self.reached[child] = (logprob + weight, masked + weight - total, len(self.branches))
            self.branches.append(Branch(parent, self.vocabulary.piece(token), token, exp(weight), exp(weight - total)))
        for end, weight in zip(ends, weights[len(children) :], strict=True):
            self.endings[end.spelling] += ((logprob + weight * self.counts_ends, masked + weight - total),)
            label, rest = self.spellings[end.spelling].label, end.rest.decode(errors="backslashreplace")
            self.branches.append(Branch(parent, rest, None, exp(weight * self.counts_ends), exp(weight - total), label))
        if self.counts_ends or not ends:
            self._note_escapes(node, logprob, logprobs, [onward, *(end.ids for end in ends)])

    def _note_escapes(self, node: int, logprob: float, logprobs: Floats, edges: list[Any]) -> None:
        if len(self.elsewhere) == _ELSEWHERE and logprob < self.elsewhere[-1][0]:
            return
        for ids in edges:
            logprobs[ids] = -np.inf
        tree = self.layout.tree
        so_far = self.vocabulary.join([tree.tokens[n] for n in tree.ancestry(node)[1:]]).decode(errors="ignore")
        found = [(logprob + logprobs[t], so_far + self.vocabulary.piece(t)) for t in top_indices(logprobs, _ELSEWHERE)]
        self.elsewhere = heapq.nlargest(_ELSEWHERE, self.elsewhere + found)

    def _options(self) -> tuple[OptionScore, ...]:
        by_label: dict[str, list[tuple[float, float, int]]] = {spelling.label: [] for spelling in self.spellings}
        for index, spelling in enumerate(self.spellings):
            by_label[spelling.label] += [(*ending, index) for ending in self.endings[index]]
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
