"""Each option's probability, from one pass over the tree of their tokens. See docs/probabilities.md."""

import re
from typing import Any

from playground.arguments import checked
from playground.errors import PlaygroundError
from playground.models.prompt import Prompt, render_prompt
from playground.models.protocol import Context, Model
from playground.results.scores import Scores
from playground.scoring.option_tree import Spelling, ends_in_digit
from playground.scoring.options import Spellings, as_spellings
from playground.scoring.scorer import OptionScorer
from playground.scoring.terminators import plain_terminator

# Scripts from U+0E00 on mostly write no space between words.
_ENDS_A_WORD = re.compile(r"""(?:(?=[\x00-\u0dff\u1e00-\u1fff])[^\W_]|[.,:;!?)=%])["”]?\Z(?<![,:=]")""")


@checked
def choices(
    model: Model, prompt: Any, options: Any, chat: bool | None = None, prefix: str = "", end: str | None = "boundary"
) -> Scores:
    """Score each option as the answer to the prompt.

    `options` is a list, or a mapping from a label to its spellings. `end` says what must follow an option: "boundary"
    (an end token, a newline or punctuation), "eos" (an end token), or None (anything).
    """
    spellings, context = as_spellings(options), model.context()
    scorer = option_scorer(model, render_prompt(model.tokenizer, prompt, chat, prefix), spellings, end)
    scores = score_alone(context, scorer)
    context.share()
    return scores


def check_end(end: str | None) -> None:
    if end not in ("boundary", "eos", None):
        raise PlaygroundError(f'end must be "boundary", "eos" or None, not {end!r}.')


def option_scorer(model: Model, prompt: Prompt, spellings: Spellings, end: str | None) -> OptionScorer:
    check_end(end)
    is_eos = end == "eos"
    needs_space = bool(_ENDS_A_WORD.search(prompt.text[-3:]))

    def written(way: str) -> list[str]:
        if prompt.drops_space:  # with or without a space before it, the user gets the same text
            return [" " + way] + [way] * (not way.startswith(" "))
        return [" " * (needs_space and not way[0].isspace()) + way]

    texts = [
        Spelling(
            label, text, plain_terminator(model.vocabulary, is_eos, not is_eos and ends_in_digit(text)), not is_eos
        )
        for label, ways in spellings.items()
        for text in dict.fromkeys(text for way in ways for text in written(way))
    ]
    return OptionScorer(model, prompt, texts, end)


def score_alone(context: Context, scorer: OptionScorer) -> Scores:
    while request := scorer.request():
        scorer.take(request.logits(context))
    return scorer.scores()
