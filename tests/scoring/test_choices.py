import math
import random
from functools import cache

import numpy as np
import pytest

import playground as pg
from playground.results.findings import scores_notes
from playground.scoring import scorer
from tests import tiny
from tests.oracles import boundary_scores, boundary_tokens, next_logprobs, score_options
from tests.support import END, Scripted, saying


@pytest.mark.parametrize("name", ["smol", "gpt2"])
@pytest.mark.parametrize(
    ("options", "end"),
    [
        (["New", "New York", "Newer"], "boundary"),
        (["1", "10"], "eos"),
        (["New", "New York", "Old"], None),
        (["日本", "日", "café", "🦜"], "boundary"),
        (["Paris, France"], "boundary"),
    ],
)
def test_scores_agree_with_brute_force(request, name, options, end):
    model, (network, tokenizer) = request.getfixturevalue(name), request.getfixturevalue(f"plain_{name}")
    scores = pg.choices(model, "Pick one. Answer: ", options, end=end)
    ends = model.vocabulary.end_ids if end == "eos" else boundary_tokens(model.vocabulary)
    expected = score_options(
        network,
        tokenizer.encode,
        model.vocabulary,
        scores.prompt,
        options,
        lambda rest: () if rest else ends,
        end is not None,
    )
    frame = scores.to_frame()
    assert list(frame.choice) == options
    assert list(frame.logprob) == pytest.approx([logprob for logprob, _ in expected], abs=1e-4)
    assert list(frame.masked_prob) == pytest.approx([masked for _, masked in expected], abs=1e-4)
    assert (frame.prob.sum(), frame.masked_prob.sum()) == pytest.approx((1, 1))
    assert scores.coverage == pytest.approx(sum(math.exp(logprob) for logprob, _ in expected), rel=1e-3)


@pytest.mark.parametrize("kind", ["phi3", "mamba"])
def test_a_long_prompt_and_many_passes_agree_with_brute_force(kind, monkeypatch):
    monkeypatch.setattr(scorer, "_NODES_PER_PASS", 4)
    network, tokenizer = tiny.build(kind)
    model, prompt, options = (
        pg.from_transformers(network, tokenizer),
        "The quick brown fox says yes. " * 12,
        ["yes", "no", "New", "New York", "日本"],
    )
    expected = score_options(
        network,
        tokenizer.encode,
        model.vocabulary,
        prompt,
        options,
        lambda rest: () if rest else model.vocabulary.end_ids,
    )
    assert list(pg.choices(model, prompt, options, end="eos").to_frame().logprob) == pytest.approx(
        [e[0] for e in expected], abs=1e-3
    )


def test_a_base_models_leading_space_and_a_prompts_trailing_space_make_no_difference(gpt2):
    prompt = "The capital of France is"
    ways = [(prompt, ["Paris", "Rome"]), (prompt + " ", ["Paris", "Rome"]), (prompt, [" Paris", " Rome"])]
    first, *others = (list(pg.choices(gpt2, *way).to_frame().logprob) for way in ways)
    assert others == [pytest.approx(first, abs=1e-4)] * 2
    assert first[0] > first[1]


@pytest.mark.parametrize(
    ("prompt", "written"),
    [
        ("Answer:", " a"),
        ('He said "no."', " a"),
        ('{"k": "', "a"),
        ('{"k":"', "a"),
        ("Pay $", "a"),
        ("Line\n", "a"),
        ("答案", "a"),
    ],
)
def test_a_space_is_added_only_after_a_finished_word(prompt, written):
    assert "".join(b.text for b in pg.choices(Scripted(), prompt, ["a"]).tree) == written


def test_the_spellings_of_a_label_add_up(smol):
    apart = pg.choices(smol, "Is fire hot?", ["yes", "Yes", "no"]).to_frame()
    together = pg.choices(smol, "Is fire hot?", {"yes": ["yes", "Yes"], "no": "no"}).to_frame()
    for column in ("prob", "masked_prob"):
        assert list(together[column]) == pytest.approx([apart[column][:2].sum(), apart[column][2]], abs=1e-4)


def test_masking_can_name_another_winner_and_the_notes_say_so():
    model = Scripted(lambda text: {"\n": ["a", "b"], "a": ["z"]}.get(text[-1], [END]))
    scores = pg.choices(model, "\n", ["ax", "b"])
    assert (scores.best, scores.masked_best, scores.elsewhere[0][0]) == ("b", "ax", "az")
    assert scores.coverage == pytest.approx(1 / (1 + math.e), abs=1e-3)
    differ, low = scores_notes(scores)
    assert "believes `b`" in differ
    assert "`az` (73%)" in low


def test_numeric_options_have_an_expected_value_and_a_score_per_character():
    scores = pg.choices(Scripted(lambda text: ["1", "3"] if text == "\n" else [END]), "\n", [1, 3, 100])
    assert scores.expected_value == pytest.approx((math.e + 3) / (math.e + 1))
    assert scores.options[2].logprob_per_char == scores.options[2].logprob / 3
    assert pg.choices(Scripted(), "\n", ["1", "nan"]).expected_value is None


def test_options_too_unlikely_for_a_float_still_have_probabilities():
    scores = pg.choices(Scripted(lambda text: ["z"]), "\n", ["a" * 60, "b" * 61])
    assert (scores.coverage, scores.options[0].prob) == (0, pytest.approx(1))


def test_the_name_of_a_special_token_is_scored_as_text(smol):
    assert not {b.token_id for b in pg.choices(smol, "Hi", ["<|im_end|>"]).tree} & smol.vocabulary.specials.keys()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "empty"),
        (["a", ""], "empty"),
        (["a", "a"], "duplicate"),
        ({"a": ["x"], "b": ["x"]}, "duplicate"),
        (["a", " a"], "duplicates here"),
        ("ab", "as a list"),
        ({"a": []}, "no spelling"),
        ([None], "text or a number"),
    ],
)
def test_bad_options_get_a_clear_message(options, cause):
    with pytest.raises(pg.PlaygroundError, match=cause):
        pg.choices(Scripted(), "Answer:", options)


@pytest.mark.parametrize("options", [["1", "2", "10"], ["New", "New York", "New-ish"], ["0", "0.5", "1,000", "1"]])
def test_options_that_go_on_from_a_boundary_agree_with_brute_force(smol, plain_smol, options):
    (network, tokenizer), scores = plain_smol, pg.choices(smol, "Pick one.", options)
    prompt = tokenizer.encode(scores.prompt)
    after = cache(lambda path: next_logprobs(network, [*prompt, *path]).exp().numpy())
    expected = boundary_scores(
        lambda path: after(tuple(path)), smol.vocabulary, list(map(tokenizer.encode, options)), options
    )
    assert [option.logprob for option in scores.options] == pytest.approx(np.log(expected), abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_a_new_option_takes_no_more_than_its_own_probability_and_coverage_never_passes_one(seed):
    pieces, rng = ["a", "1", "2", ".", ",", " ", "-", ".2", ", "], random.Random(seed)

    def prefer(text):
        return random.Random(f"{seed}{text}").sample([*pieces, END], 10)

    model, options = Scripted(prefer, [".2", ", "]), ["1", "a"]
    while len(options) < 8:
        if (longer := rng.choice(options) + "".join(rng.choices(pieces, k=rng.randint(1, 2)))) not in options:
            options.append(longer)

    def probs_after(path):
        weights = np.exp(model.logits([*model.encode("\n"), *path])[0].astype(float))
        return weights / weights.sum()

    before = np.zeros(0)
    for count in range(1, len(options) + 1):
        scores = pg.choices(model, "\n", some := options[:count])
        now = np.exp([option.logprob for option in scores.options])
        assert now == pytest.approx(
            boundary_scores(probs_after, model.vocabulary, list(map(model.encode, some)), some), rel=1e-4, abs=1e-12
        )
        assert -1e-9 <= (before - now[:-1]).sum() <= now[-1] + 1e-9
        assert scores.coverage <= 1 + 1e-9
        assert sum(option.masked_prob for option in scores.options) == pytest.approx(1)
        before = now


def test_an_unlikely_longer_option_leaves_the_winner_alone(smol):
    prompt = "Is Paris the capital of France? Answer yes or no."
    two, three = (pg.choices(smol, prompt, ["Yes", "No", *more]).to_frame() for more in ([], ["Yes, but"]))
    for column in ("prob", "masked_prob"):
        assert list(three[column][:2]) == pytest.approx(list(two[column]), abs=1e-3)


@pytest.mark.parametrize("pieces", [["0", ".", "9", "5"], ["0", ".9", "5"], ["0", ",", "9"]])
def test_a_decimal_is_not_the_option_that_it_starts_with_in_a_list_a_probe_or_a_field(pieces):
    scores = pg.choices(model := saying(pieces), ">", ["0", "1"])
    probe = pg.Continuation(tries=0, probe=["0", "1"], probe_prefix=">")
    probed = pg.generate(model, ">", pg.Regex("x"), continuation=probe).rounds[0].scores
    assert max(scores.coverage, probed.coverage) < 1e-4
    assert scores.elsewhere[0][0] == "".join(pieces)[:3]
    if "," not in pieces:  # in JSON a comma does end a number
        assert pg.generate(model, ">", {"type": "p_integer", "minimum": 0, "maximum": 1}).choices[""].coverage < 1e-4
    assert pg.choices(saying(["0", ".", " "]), ">", ["0", "1"]).coverage > 0.99


def test_the_notes_explain_coverage_above_one_a_lone_option_and_another_winner_per_character():
    assert "counted in both" in scores_notes(pg.choices(saying(["a", "b"]), ">", ["a", "ab"], end=None))[-1]
    assert "only one option" in scores_notes(pg.choices(saying(["a"]), ">", ["a"]))[0]
    model = Scripted(
        lambda text: {">": ["a", "b"], "b": ["c"], "c": ["d"], "d": ["e"], "a": [END, "x"]}.get(text[-1], [END])
    )
    assert "Per character, `bcde` wins" in scores_notes(pg.choices(model, ">", ["a", "bcde"]))[0]
