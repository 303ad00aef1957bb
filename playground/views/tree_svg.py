"""Draw the choice tree: one row per option, each edge with its token and probability."""

import html
from collections import defaultdict
from dataclasses import replace

from playground.results.scores import Branch, Scores
from playground.views.text import columns, percent, shown

MOST_OPTIONS = 16
_DEEPEST_RUN = 3
_ROW, _GAP, _CHARACTER_WIDTH = 30, 30, 7.3


def tree_svg(scores: Scores) -> str:
    drawing = _Drawing(scores)
    drawing.hang_from(-1, depth=0, share=1)
    width, height = round(drawing.width), drawing.rows * _ROW + 6
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="dp-tree-svg" role="img" aria-label="Choice tree" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" style="min-width: {0.7 * width:.0f}px" '
        f'font-family="monospace" font-size="12" fill="#223">{"".join(drawing.parts)}</svg>'
    )


class _Drawing:
    """An edge is as thick as the share of the masked probability that flows through it."""

    def __init__(self, scores: Scores) -> None:
        self.children = _drawn_branches(scores)
        self.results = {option.choice: option for option in scores.options}
        self.parts: list[str] = []
        self.rows, self.width = 0, 0.0
        self.lefts, level = [8.0], self.children[-1]
        while level:
            widest = max(columns(" ".join(_label(branch))) for _, branch in level)
            self.lefts.append(self.lefts[-1] + _GAP + _CHARACTER_WIDTH * widest)
            level = [child for index, _ in level for child in self.children[index]]

    def hang_from(self, parent: int, depth: int, share: float) -> float:
        """Draw what follows a branch, and return the height at which it starts."""
        children = self.children[parent]
        heights = [
            self.hang_from(index, depth + 1, share * branch.masked_prob)
            if branch.option is None
            else self._leaf(branch.option, self.lefts[depth + 1])
            for index, branch in children
        ]
        x, middle = self.lefts[depth], (heights[0] + heights[-1]) / 2
        for (_, branch), y in zip(children, heights, strict=True):
            token, numbers = map(html.escape, _label(branch))
            dashes = ' stroke-dasharray="5 3"' if branch.option is not None else ""
            self.parts.append(
                f'<path d="M{x},{middle}C{x + 14},{middle} {x + 4},{y} {x + 20},{y}H{self.lefts[depth + 1]}" '
                f'fill="none" stroke="#0072b2" stroke-width="{1 + 4 * share * branch.masked_prob:.1f}"{dashes}/>'
                f'<text x="{x + 22}" y="{y - 6}"><tspan font-weight="bold">{token}</tspan> '
                f'<tspan class="dp-share" fill="#667">{numbers}</tspan></text>'
            )
        self.parts.append(f'<circle cx="{x}" cy="{middle}" r="4" fill="#0072b2"/>')
        return middle

    def _leaf(self, option: str, x: float) -> float:
        self.rows += 1
        y, result = self.rows * _ROW - 8.0, self.results[option]
        text = f"{shown(option, 36)}: {percent(result.prob)}→{percent(result.masked_prob)}"
        place = f'x="{x + 6}" y="{y + 4}"'
        self.parts.append(f'<text class="dp-leaf" {place} font-weight="bold">{html.escape(text)}</text>')
        self.width = max(self.width, x + 12 + _CHARACTER_WIDTH * columns(text))
        return y


def _label(branch: Branch) -> tuple[str, str]:
    """The token and its probabilities. An end with no rival keeps all the masked probability, which goes unsaid."""
    is_end = branch.option is not None
    token = (f"‘{shown(branch.text, 24)}’" if branch.text else "") + ("end" if is_end else "")
    masked = f"→{percent(branch.masked_prob)}" if not is_end or branch.masked_prob < 1 else ""
    return token, percent(branch.prob) + masked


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
            is_deep = depths[parent] >= _DEEPEST_RUN - 1
            while is_deep and len(children[index]) == 1 and children[index][0][1].option is None:
                index, last = children[index][0]
                prob, masked_prob = branch.prob * last.prob, branch.masked_prob * last.masked_prob
                branch = replace(branch, text=branch.text + last.text, prob=prob, masked_prob=masked_prob)
            children[parent][place], depths[index] = (index, branch), depths[parent] + 1
            pending.append(index)
    return defaultdict(list, {parent: children[parent] for parent in pending})
