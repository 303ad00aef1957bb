"""Score several prompts that share an opening in one pass. A short pass costs more per token than a long one."""

from collections.abc import Sequence

from playground.models.protocol import Context, TokenTree, shared_length
from playground.results.scores import Scores
from playground.scoring.choices import score_alone
from playground.scoring.scorer import OptionScorer


def own_tokens(opening: list[int], scorer: OptionScorer) -> int:
    """How many tokens this prompt and its options add to the opening."""
    layout = scorer.layout
    return len(layout.before) - shared_length(opening, layout.before) + len(layout.children)


def score_batch(context: Context, opening: list[int], scorers: Sequence[OptionScorer]) -> list[Scores]:
    """The rest of each prompt is a stem that carries its options' tree, and no stem sees another."""
    if len(scorers) == 1:
        return [score_alone(context, scorers[0])]
    shared = min(shared_length(opening, scorer.layout.before) for scorer in scorers)
    tokens: list[int] = []
    parents: list[int] = []
    owners: dict[int, OptionScorer] = {}
    for scorer in scorers:
        stem, tree = scorer.layout.before[shared:], scorer.layout.tree
        root = len(tokens) + len(stem)
        parents += [-1, *range(len(tokens), root), *(root + parent for parent in tree.parents[1:])]
        tokens += [*stem, *tree.tokens]
        owners |= {root + node: scorer for node in range(len(tree.tokens))}
    rows = context.tree_logits(opening[:shared], TokenTree(tokens, parents), list(owners))
    for scorer, logits in zip(owners.values(), rows, strict=True):
        scorer.take(logits[None])
    return [scorer.scores() for scorer in scorers]
