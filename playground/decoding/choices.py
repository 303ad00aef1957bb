"""Each option's probability, from one pass over the tree of their tokens. See docs/probabilities.md."""

import heapq
import re
from collections import defaultdict
from math import exp
from typing import Any

import numpy as np

from playground.decoding.ends import plain_ending
from playground.decoding.option_tree import OptionTree, Spelling, build_tree
from playground.decoding.options import Spellings, as_spellings
from playground.decoding.prompt import Prompt, check_model, render_prompt
from playground.decoding.sampling import Floats, log_softmax, log_sum, top_indices
from playground.errors import PlaygroundError
from playground.models.protocol import Context, Model
from playground.models.vocabulary import Vocabulary
from playground.results.scores import Branch, OptionScore, Scores

# Logits for this many nodes at a time: 50 MB with a vocabulary of 49,152 tokens.
_NODES_PER_PASS = 256
_ELSEWHERE = 5
# Scripts from U+0E00 on mostly write no space between words.
_ENDS_A_WORD = re.compile(r"""(?:(?=[\x00-\u0dff\u1e00-\u1fff])[^\W_]|[.,:;!?)=%])["”]?\Z(?<![,:=]")""")


def choices(
    model: Model, prompt: Any, options: Any, chat: bool | None = None, prefix: str = "", end: str | None = "boundary"
) -> Scores:
    """Score each option as the answer to the prompt.

    `options` is a list, or a mapping from a label to its spellings. `end` says what must follow an option: "boundary"
    (an end token, a newline or punctuation), "eos" (an end token), or None (anything).
    """
    check_model(model)
    spellings, context = as_spellings(options), model.context()
    scores = score_spellings(model, context, render_prompt(model.tokenizer, prompt, chat, prefix), spellings, end)
    context.share()
    return scores


def check_end(end: str | None) -> None:
    if end not in ("boundary", "eos", None):
        raise PlaygroundError(f'end must be "boundary", "eos" or None, not {end!r}.')


def score_spellings(model: Model, context: Context, prompt: Prompt, spellings: Spellings, end: str | None) -> Scores:
    check_end(end)
    ending = plain_ending(model.vocabulary, end)
    needs_space = bool(_ENDS_A_WORD.search(prompt.text[-3:]))
    texts = [
        Spelling(label, text, ending)
        for label, ways in spellings.items()
        for text in dict.fromkeys((" " if needs_space and not way[0].isspace() else "") + way for way in ways)
    ]
    return score_tree(model, context, prompt, texts, end)


def score_tree(model: Model, context: Context, prompt: Prompt, spellings: list[Spelling], end: str | None) -> Scores:
    layout = build_tree(model, prompt, spellings)
    first_at: dict[tuple[int, Any], Spelling] = {}
    for leaf, spelling in zip(layout.leaves, spellings, strict=True):
        if (twin := first_at.setdefault((leaf, spelling.ending), spelling)) is not spelling:
            raise PlaygroundError(
                f"The options {twin.label!r} and {spelling.label!r} are duplicates here: both give the same tokens."
            )
    tally = _Tally(layout, spellings, model.vocabulary, counts_ends=end is not None)
    for start in range(0, len(layout.children), _NODES_PER_PASS):
        nodes = range(start, min(start + _NODES_PER_PASS, len(layout.children)))
        for node, logits in zip(nodes, context.tree_logits(layout.before, layout.tree, nodes), strict=True):
            tally.visit(node, log_softmax(logits))
    elsewhere = tuple((text, exp(logprob)) for logprob, text in sorted(tally.elsewhere, reverse=True))
    return Scores(tally.options(), tuple(tally.branches), elsewhere, prompt.text, end)


class _Tally:
    """Carries two logarithms down the tree: the model's own, and the one renormalised at every fork."""

    def __init__(
        self, layout: OptionTree, spellings: list[Spelling], vocabulary: Vocabulary, counts_ends: bool
    ) -> None:
        self.layout, self.spellings, self.vocabulary, self.counts_ends = layout, spellings, vocabulary, counts_ends
        self.reached = {0: (0.0, 0.0, -1)}  # node -> logprob, masked logprob, index of the branch into it
        self.endings: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self.branches: list[Branch] = []
        self.elsewhere: list[tuple[float, str]] = []

    def visit(self, node: int, logprobs: Floats) -> None:
        tree, children, ends = self.layout.tree, self.layout.children[node], self.layout.ends[node]
        logprob, masked, parent = self.reached[node]
        onward = [tree.tokens[child] for child in children]
        weights = [*map(float, logprobs[onward]), *(log_sum(logprobs[end.ids]) for end in ends)]
        total = log_sum(np.array(weights))
        for child, token, weight in zip(children, onward, weights, strict=False):
            self.reached[child] = (logprob + weight, masked + weight - total, len(self.branches))
            self.branches.append(Branch(parent, self.vocabulary.piece(token), token, exp(weight), exp(weight - total)))
        for end, weight in zip(ends, weights[len(children) :], strict=True):
            self.endings[end.spelling].append((logprob + weight * self.counts_ends, masked + weight - total))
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

    def options(self) -> tuple[OptionScore, ...]:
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
