"""Score several prompts that share an opening in one pass. A short pass costs more per token than a long one."""

from collections.abc import Sequence

from playground.decoding.choices import score_alone
from playground.decoding.tally import Tally
from playground.models.protocol import Context, TokenTree, shared_length
from playground.results.scores import Scores


def own_tokens(opening: list[int], tally: Tally) -> int:
    """How many tokens this prompt and its options add to the opening."""
    layout = tally.layout
    return len(layout.before) - shared_length(opening, layout.before) + len(layout.children)


def score_together(context: Context, opening: list[int], tallies: Sequence[Tally]) -> list[Scores]:
    """The rest of each prompt is a stem that carries its options' tree, and no stem sees another."""
    if len(tallies) == 1:
        return [score_alone(context, tallies[0])]
    shared = min(shared_length(opening, tally.layout.before) for tally in tallies)
    tokens: list[int] = []
    parents: list[int] = []
    owners: dict[int, tuple[Tally, int]] = {}
    for tally in tallies:
        stem, tree = tally.layout.before[shared:], tally.layout.tree
        root = len(tokens) + len(stem)
        parents += [-1, *range(len(tokens), root), *(root + parent for parent in tree.parents[1:])]
        tokens += [*stem, *tree.tokens]
        owners |= {root + node: (tally, node) for node in range(len(tree.tokens))}
    rows = context.tree_logits(opening[:shared], TokenTree(tokens, parents), list(owners))
    for (tally, node), logits in zip(owners.values(), rows, strict=True):
        tally.visit(node, logits)
    return [tally.scores() for tally in tallies]
