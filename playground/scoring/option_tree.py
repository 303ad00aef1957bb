"""Lay options out as a tree of tokens, each tokenised together with the text before it."""

from dataclasses import dataclass
from typing import NamedTuple

from playground.errors import PlaygroundError
from playground.models.prompt import Prompt
from playground.models.protocol import Model, TokenTree, shared_length
from playground.models.vocabulary import Vocabulary
from playground.scoring.terminators import Ids, Terminator, separators, starts_with_digit

# An option changes only the last few tokens before it, so only this much of the prompt is tokenised again.
_TAIL_CHARS = 240
_TAIL_TOKENS = 16


@dataclass(frozen=True)
class Spelling:
    """One way to write an option: the text that follows the prompt, and what ends it.

    One that `ends_at_boundary` keeps every text that goes on from a boundary, less what longer options claim.
    """

    label: str
    text: str
    terminator: Terminator
    ends_at_boundary: bool = False


def ends_in_digit(text: str) -> bool:
    return text[-1:].isascii() and text[-1:].isdigit()


class Heirs(NamedTuple):
    """The spellings that get what no option claims at a node: the last that the path has passed at a boundary, and a
    number that was followed by `.` or `,`, which gets all but digits."""

    passed: int | None = None
    number: int | None = None


@dataclass(frozen=True)
class End:
    """The tokens that end a spelling from one node, unless they lead on. `rest` is what they write of it."""

    spelling: int
    ids: Ids
    rest: bytes


@dataclass(frozen=True)
class OptionTree:
    """The root is the last token that the prompt and all options share. `leaves[i]` is where spelling i ends.

    The `lookaheads` are nodes that lie on no option's path, and only tell `1.` from `1.5`.
    """

    before: list[int]
    tree: TokenTree
    children: list[list[int]]
    ends: list[list[End]]
    leaves: list[int]
    heirs: list[Heirs]
    lookaheads: set[int]


def build_tree(model: Model, prompt: Prompt, spellings: list[Spelling]) -> OptionTree:
    vocabulary = model.vocabulary
    context = prompt.tokens(model)
    splits = _tokenise(model, prompt, context, [spelling.text for spelling in spellings])
    shared = min(kept for kept, _ in splits)
    paths = [(*context[shared:kept], *rest) for kept, rest in splits]
    # If an option re-spells the very first token, the tree needs something before that to hang from.
    trunk = context[:shared] or [vocabulary.end_ids[0]]
    numbers = (p for p, s in zip(paths, spellings, strict=True) if s.ends_at_boundary and ends_in_digit(s.text))
    paths += [(*path, mark) for path in list(numbers) for mark in separators(vocabulary)]
    if (longest := len(trunk) + max(map(len, paths))) > model.context_length:
        raise PlaygroundError(
            f"The prompt and the longest option are too long: {longest:,} tokens, "
            f"in a context of {model.context_length:,}."
        )

    tokens, parents, nodes = [trunk[-1]], [-1], dict[tuple[int, int], int]()
    children: list[list[int]] = [[]]
    ends: list[list[End]] = [[]]
    leaves, on_a_path = [0] * len(spellings), {0}
    for index in sorted(range(len(paths)), key=paths.__getitem__):  # sorted paths give depth-first order
        node, rest, is_option = 0, vocabulary.join(list(paths[index])), index < len(spellings)
        for token in paths[index]:
            if is_option and len(ids := spellings[index].terminator(rest)):
                ends[node].append(End(index, ids, rest))
            if (node, token) not in nodes:
                nodes[node, token] = len(tokens)
                children[node].append(len(tokens))
                tokens.append(token)
                parents.append(node)
                children.append([])
                ends.append([])
            node, rest = nodes[node, token], rest[len(vocabulary.tokens[token]) :]
            on_a_path.update([node] * is_option)
        if is_option:
            ends[node].append(End(index, spellings[index].terminator(b""), b""))
            leaves[index] = node
    tree, lookaheads = TokenTree(tokens, parents), set(range(len(tokens))) - on_a_path
    return OptionTree(trunk[:-1], tree, children, ends, leaves, _heirs(vocabulary, tree, spellings, leaves), lookaheads)


def _heirs(vocabulary: Vocabulary, tree: TokenTree, spellings: list[Spelling], leaves: list[int]) -> list[Heirs]:
    ending, heirs = {leaf: index for index, leaf in enumerate(leaves) if spellings[index].ends_at_boundary}, [Heirs()]
    for token, parent in zip(tree.tokens[1:], tree.parents[1:], strict=True):
        passed, number = heirs[parent]
        passed = passed if number is None or starts_with_digit(vocabulary)[token] else number
        if (index := ending.get(parent)) is None or token not in spellings[index].terminator(b""):
            heirs.append(Heirs(passed))
        else:
            is_open = ends_in_digit(spellings[index].text) and token in separators(vocabulary)
            heirs.append(Heirs(passed, index) if is_open else Heirs(index))
    return heirs


def _tokenise(model: Model, prompt: Prompt, context: list[int], texts: list[str]) -> list[tuple[int, list[int]]]:
    """For each text, how many of the prompt's tokens stay as they are, and the tokens that follow those."""
    vocabulary = model.vocabulary
    tail = prompt.text[-_TAIL_CHARS:]
    tail_tokens = vocabulary.encode(tail)
    tail_agrees = len(tail_tokens) > _TAIL_TOKENS and tail_tokens[-_TAIL_TOKENS:] == context[-_TAIL_TOKENS:]
    if prompt.new_text_at is not None and len(prompt.text) - prompt.new_text_at < _TAIL_CHARS:
        tail_agrees = False
    splits = []
    for text in texts:
        if not text:  # an empty JSON string: its two quotes may be one token
            splits.append((len(context) - 1, context[-1:]))
            continue
        joint = vocabulary.encode(tail + text) if tail_agrees else []
        changed = len(tail_tokens) - shared_length(joint, tail_tokens)
        if tail_agrees and changed < _TAIL_TOKENS:
            kept, rest = len(context) - changed, joint[len(tail_tokens) - changed :]
        else:
            joint = prompt.extended(text).tokens(model)
            kept = shared_length(joint, context)
            rest = joint[kept:]
        if not _spells(vocabulary, rest, vocabulary.join(context[kept:]) + text.encode()):
            kept, rest = len(context), vocabulary.spell(text.encode())
        splits.append((kept, rest))
    return splits


def _spells(vocabulary: Vocabulary, tokens: list[int], data: bytes) -> bool:
    """False if the tokenizer read a special token's name in the text, or dropped a character.

    SentencePiece adds a space after a special token, and that is how its models saw such text in training.
    """
    return vocabulary.join(tokens) in (data, b" " + data) and all(vocabulary.join([token]) for token in tokens)
