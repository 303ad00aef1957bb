"""Draw the choice tree: one row per option, each edge with its token and probability."""

import codecs
import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from playground.results.scores import Branch, Scores
from playground.views.text import columns, distinct_labels, percent, shown

MOST_OPTIONS = 16
_DEEPEST_RUN = 3
_ROW, _GAP, _CHARACTER_WIDTH = 38, 30, 7.3
_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")

_Children = dict[int, list[tuple[int, Branch]]]


def tree_svg(scores: Scores) -> str:
    ranked = sorted(scores.options, key=lambda option: -max(option.prob, option.masked_prob))[:MOST_OPTIONS]
    captions = {option.choice: f"{percent(option.prob)}→{percent(option.masked_prob)}" for option in ranked}
    # An end that also writes the option's tail is left out unless it matters.
    ends = {i for i, b in enumerate(scores.tree) if b.option in captions and (not b.text or b.masked_prob >= 0.01)}
    return branches_svg(scores.tree, ends, captions, scores.best)


def branches_svg(tree: Sequence[Branch], ends: set[int], captions: Mapping[str, str], best: str | None) -> str:
    """The paths to these end edges, with a caption under each one's option.

    Users' text and our figures never share a text element, so a right-to-left option can't reorder them.
    """
    drawing = _Drawing(_drawn_branches(tree, ends), captions, best)
    drawing.hang_from(-1, depth=0, share=1)
    width, height = round(drawing.width), drawing.rows * _ROW + 4
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="dp-tree-svg" role="img" aria-label="Choice tree" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="monospace" font-size="12" fill="#223">{"".join(drawing.parts)}</svg>'
    )


class _Drawing:
    """An edge is as thick as the share of the masked probability that flows through it."""

    def __init__(self, children: _Children, captions: Mapping[str, str], best: str | None) -> None:
        self.children, self.captions, self.best = children, captions, best
        drawn = [branch for siblings in self.children.values() for _, branch in siblings]
        self.names = distinct_labels((branch.option for branch in drawn if branch.option is not None), 28)
        self.tokens = dict(self._tokens_below(-1, b""))
        self.parts: list[str] = []
        self.rows, self.width = 0, 0.0
        self.lefts, level = [8.0], self.children[-1]
        while level:
            widest = max(columns(text) for index, branch in level for text in (self.tokens[index], _shares(branch)))
            self.lefts.append(self.lefts[-1] + _GAP + _CHARACTER_WIDTH * widest)
            level = [child for index, _ in level for child in self.children[index]]

    def _tokens_below(self, parent: int, unfinished: bytes) -> Iterator[tuple[int, str]]:
        """An edge shows the characters that it completes. Options can part in the middle of one."""
        read = {index: _decoded(unfinished + _bytes_of(branch.text)) for index, branch in self.children[parent]}
        names = distinct_labels((text for text, _ in read.values()), 16)
        for index, branch in self.children[parent]:
            text, left_over = read[index]
            parts = [f"‘{names[text]}’"] * bool(text) + ["part of a character"] * bool(left_over and not text)
            yield index, "".join(parts) + "…" * bool(left_over and text) + "end" * (branch.option is not None)
            yield from self._tokens_below(index, left_over)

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
        for (index, branch), y in zip(children, heights, strict=True):
            dashes = ' stroke-dasharray="5 3"' if branch.option is not None else ""
            self.parts.append(
                f'<path d="M{x},{middle}C{x + 14},{middle} {x + 4},{y} {x + 20},{y}H{self.lefts[depth + 1]}" '
                f'fill="none" stroke="#0072b2" stroke-width="{1 + 4 * share * branch.masked_prob:.1f}"{dashes}/>'
                f'<text x="{x + 22}" y="{y - 6}" font-weight="bold">{html.escape(self.tokens[index])}</text>'
                f'<text class="dp-share" x="{x + 22}" y="{y + 14}" fill="#667">{html.escape(_shares(branch))}</text>'
            )
        self.parts.append(f'<circle cx="{x}" cy="{middle}" r="4" fill="#0072b2"/>')
        return middle

    def _leaf(self, option: str, x: float) -> float:
        self.rows += 1
        y, shares, name = self.rows * _ROW - 16.0, self.captions[option], self.names[option]
        self.parts.append(
            f'<g class="dp-leaf{" dp-best" * (option == self.best)}"><title>{html.escape(shown(option, 300))}</title>'
            f'<text x="{x + 6}" y="{y - 2}" font-weight="bold">{html.escape(name)}</text>'
            f'<text x="{x + 6}" y="{y + 12}">{html.escape(shares)}</text></g>'
        )
        self.width = max(self.width, x + 12 + _CHARACTER_WIDTH * max(columns(name), len(shares)))
        return y


def _shares(branch: Branch) -> str:
    """An end with no rival keeps all the masked probability, which goes unsaid."""
    is_said = branch.option is None or branch.masked_prob < 1
    return percent(branch.prob) + f"→{percent(branch.masked_prob)}" * is_said


def _bytes_of(piece: str) -> bytes:
    return _BYTE.sub(lambda found: bytes.fromhex(found[1].decode()), piece.encode())


def _decoded(data: bytes) -> tuple[str, bytes]:
    text, used = codecs.utf_8_decode(data, "backslashreplace", False)
    return text, data[used:]


def _drawn_branches(tree: Sequence[Branch], ends: set[int]) -> _Children:
    """The branches under each one that lead to those ends. A long run of tokens is joined into one, and
    so are the tokens of one character."""
    children: _Children = defaultdict(list)
    for index, branch in reversed(list(enumerate(tree))):
        if children[index] or index in ends:
            children[branch.parent].insert(0, (index, branch))
    depths, unfinished = {-1: 0}, {-1: b""}
    pending = [-1]
    for parent in pending:
        for place, (index, branch) in enumerate(children[parent]):
            is_deep = depths[parent] >= _DEEPEST_RUN - 1
            while True:
                left_over = _decoded(unfinished[parent] + _bytes_of(branch.text))[1]
                if not (is_deep or left_over) or len(children[index]) != 1 or children[index][0][1].option is not None:
                    break
                index, last = children[index][0]
                prob, masked_prob = branch.prob * last.prob, branch.masked_prob * last.masked_prob
                branch = replace(branch, text=branch.text + last.text, prob=prob, masked_prob=masked_prob)
            children[parent][place], depths[index] = (index, branch), depths[parent] + 1
            unfinished[index] = left_over
            pending.append(index)
    return defaultdict(list, {parent: children[parent] for parent in pending})
