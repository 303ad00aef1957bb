"""Draw the choice tree: one row per option, each edge with its token and probability."""

import html
from collections import defaultdict
from dataclasses import replace

from playground.results.scores import Branch, Scores
from playground.views.text import columns, shown

MOST_OPTIONS = 16
_DEEPEST_RUN = 3
_ROW, _GAP, _CHARACTER_WIDTH = 30, 44, 7.3


def percent(prob: float) -> str:
    if prob >= 0.0995 or prob == 0:
        return f"{prob:.0%}"
    return f"{prob:.1%}" if prob >= 0.001 else "<0.1%"


def tree_svg(scores: Scores) -> str:
    children = _drawn_branches(scores)
    labels = {index: _label(branch) for branches in children.values() for index, branch in branches}
    levels = [[-1]]
    while level := [index for parent in levels[-1] for index, _ in children[parent]]:
        levels.append(level)
    lefts = [10.0]
    for level in levels[1:]:
        lefts.append(lefts[-1] + _GAP + _CHARACTER_WIDTH * max(columns(labels[index]) for index in level))
    results = {option.choice: option for option in scores.options}
    parts: list[str] = []
    rows = 0

    def draw(parent: int, depth: int) -> float:
        """Draw what hangs from a branch, and return the height at which it hangs."""
        nonlocal rows
        heights = []
        for index, branch in children[parent]:
            if branch.option is None:
                heights.append(draw(index, depth + 1))
                continue
            rows += 1
            heights.append(rows * _ROW - 8.0)
            result = f"{shown(branch.option, 36)}  {percent(results[branch.option].prob)} → {percent(results[branch.option].masked_prob)}"
            parts.append(
                f'<text class="dp-leaf" x="{lefts[depth + 1] + 8}" y="{heights[-1] + 4}" font-weight="bold" fill="#223">{html.escape(result)}</text>'
            )
        middle, x = (heights[0] + heights[-1]) / 2, lefts[depth]
        for (index, branch), y in zip(children[parent], heights, strict=True):
            dashes = ' stroke-dasharray="5 3"' * (branch.option is not None)
            parts.append(
                f'<g class="dp-branch"><path d="M{x},{middle}C{x + 20},{middle} {x + 6},{y} {x + 28},{y}H{lefts[depth + 1]}" fill="none" '
                f'stroke="#0072b2" stroke-width="{1 + 4 * branch.masked_prob:.1f}"{dashes}/>'
                f'<text x="{x + 32}" y="{y - 6}" fill="#223">{html.escape(labels[index])}</text></g>'
            )
        parts.append(f'<circle cx="{x}" cy="{middle}" r="4" fill="#0072b2"/>')
        return middle

    draw(-1, 0)
    longest = max(
        columns(shown(b.option, 36)) for branches in children.values() for _, b in branches if b.option is not None
    )
    width, height = round(lefts[-1] + _CHARACTER_WIDTH * (longest + 18)), rows * _ROW + 6
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="dp-tree-svg" role="img" aria-label="Choice tree" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" font-family="monospace" font-size="12">{"".join(parts)}</svg>'
    )


def _label(branch: Branch) -> str:
    text = shown(branch.text, 24) + "⟨end⟩" * (branch.option is not None)
    return f"{text} {percent(branch.prob)} → {percent(branch.masked_prob)}"


def _drawn_branches(scores: Scores) -> dict[int, list[tuple[int, Branch]]]:
    """The branches under each one that lead to the likeliest options. A long run of tokens is joined into one."""
    ranked = sorted(scores.options, key=lambda option: -max(option.prob, option.masked_prob))
    wanted = {option.choice for option in ranked[:MOST_OPTIONS]}
    children: dict[int, list[tuple[int, Branch]]] = defaultdict(list)
    for index, branch in reversed(list(enumerate(scores.tree))):
        # An end that also writes the option's tail is left out unless it matters.
        if children[index] or (branch.option in wanted and (not branch.text or branch.masked_prob >= 0.01)):
            children[branch.parent].insert(0, (index, branch))
    depths = {-1: 0}
    pending = [-1]
    for parent in pending:
        for place, (index, branch) in enumerate(children[parent]):
            while (
                depths[parent] >= _DEEPEST_RUN - 1
                and len(children[index]) == 1
                and children[index][0][1].option is None
            ):
                index, last = children[index][0]
                branch = replace(
                    branch,
                    text=branch.text + last.text,
                    prob=branch.prob * last.prob,
                    masked_prob=branch.masked_prob * last.masked_prob,
                )
            children[parent][place], depths[index] = (index, branch), depths[parent] + 1
            pending.append(index)
    return defaultdict(list, {parent: children[parent] for parent in pending})
