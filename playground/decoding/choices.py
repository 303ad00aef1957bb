"""Each option's probability, from one pass over the tree of their tokens. See docs/probabilities.md."""

import re
from typing import Any

from playground.decoding.ends import plain_ending
from playground.decoding.option_tree import Spelling
from playground.decoding.options import Spellings, as_spellings
from playground.decoding.prompt import Prompt, check_model, render_prompt
from playground.decoding.tally import Tally
from playground.errors import PlaygroundError
from playground.models.protocol import Context, Model
from playground.results.scores import Scores

# Logits for this many nodes at a time: 50 MB with a vocabulary of 49,152 tokens.
_NODES_PER_PASS = 256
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
    return score_alone(context, tally_for(model, prompt, spellings, end))


def tally_for(model: Model, prompt: Prompt, spellings: Spellings, end: str | None) -> Tally:
    check_end(end)
    ending = plain_ending(model.vocabulary, end)
    needs_space = bool(_ENDS_A_WORD.search(prompt.text[-3:]))
    texts = [
        Spelling(label, text, ending)
        for label, ways in spellings.items()
        for text in dict.fromkeys((" " if needs_space and not way[0].isspace() else "") + way for way in ways)
    ]
    return Tally(model, prompt, texts, end)


def score_alone(context: Context, tally: Tally) -> Scores:
    layout = tally.layout
    for start in range(0, len(layout.children), _NODES_PER_PASS):
        nodes = range(start, min(start + _NODES_PER_PASS, len(layout.children)))
        for node, logits in zip(nodes, context.tree_logits(layout.before, layout.tree, nodes), strict=True):
            tally.visit(node, logits)
    return tally.scores()
