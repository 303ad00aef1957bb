"""The library against the tools it explains. Name some of the functions below as arguments to run only those."""

import json
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import outlines
import pandas as pd
import torch
from outlines_core import Guide, Index, Vocabulary
from outlines_core.json_schema import build_regex_from_schema
from transformers import AutoModelForCausalLM, AutoTokenizer

import playground as pg
from benchmarks.timing import compare
from benchmarks.workloads import (
    LOOSE,
    NAME,
    OPTIONAL_FIELDS,
    SIX_FIELDS,
    TOPICS,
    essay,
    essays,
    extraction,
    extraction_with_keys,
)
from tests.gguf_file import write_gguf

STATES = (
    "Alabama,Alaska,Arizona,Arkansas,California,Colorado,Connecticut,Delaware,Florida,Georgia,Hawaii,Idaho,Illinois,"
    "Indiana,Iowa,Kansas,Kentucky,Louisiana,Maine,Maryland,Massachusetts,Michigan,Minnesota,Mississippi,Missouri,"
    "Montana,Nebraska,Nevada,New Hampshire,New Jersey,New Mexico,New York,North Carolina,North Dakota,Ohio,Oklahoma,"
    "Oregon,Pennsylvania,Rhode Island,South Carolina,South Dakota,Tennessee,Texas,Utah,Vermont,Virginia,Washington,"
    "West Virginia,Wisconsin,Wyoming"
).split(",")

model = pg.load(NAME, device="cpu")
network, tokenizer = (
    AutoModelForCausalLM.from_pretrained(NAME, dtype="float32").eval(),
    AutoTokenizer.from_pretrained(NAME),
)
wrapped = outlines.from_transformers(network, AutoTokenizer.from_pretrained(NAME))


def fresh():
    """Forget all earlier prompts, even the chat template's opening, so that nothing is reused."""
    model.prefixes.clear()
    return model


def chat_tokens(text):
    return tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)["input_ids"]


@torch.inference_mode()
def full_pass(tokens):
    return network(torch.tensor([tokens]), logits_to_keep=1, use_cache=False).logits[0, -1].log_softmax(-1)


def same_text(ours, theirs):
    return ours.text == theirs


def six_fields():
    generator = outlines.Generator(wrapped, outlines.types.JsonSchema(SIX_FIELDS))
    for engine in ("outlines", "llguidance"):
        schema = pg.JsonSchema(SIX_FIELDS, engine=engine)
        compare(
            f"Six-field schema on our {engine} engine, against outlines.Generator",
            lambda n, schema=schema: pg.generate(fresh(), extraction(n), schema, max_tokens=128),
            lambda n: generator(extraction(n), max_new_tokens=128, do_sample=False),
            agree=same_text,
        )
    guided = outlines.Generator(wrapped, outlines.types.JsonSchema(SIX_FIELDS), backend="llguidance")
    compare(
        "Six-field schema, against outlines.Generator with its llguidance backend",
        lambda n: pg.generate(fresh(), extraction(n), pg.JsonSchema(SIX_FIELDS), max_tokens=128),
        lambda n: guided(extraction(n), max_new_tokens=128, do_sample=False),
    )


def optional_fields():
    def extract(number, schema, **options):
        return pg.generate(fresh(), extraction_with_keys(number), pg.JsonSchema(schema, **options), max_tokens=128)

    for count, schema in OPTIONAL_FIELDS.items():
        compare(
            f"Six fields, {count} of them optional, against our own with the keys in a fixed order",
            lambda n, schema=schema: extract(n, schema),
            lambda n, schema=schema: extract(n, schema, any_order=False),
            agree=lambda ours, fixed: ours.text == fixed.text,
        )
    schema = OPTIONAL_FIELDS["three"]
    generator = outlines.Generator(wrapped, outlines.types.JsonSchema(schema))
    compare(
        "Six fields, three of them optional, against outlines.Generator",
        lambda n: extract(n, schema),
        lambda n: generator(extraction_with_keys(n), max_new_tokens=128, do_sample=False),
        agree=same_text,
    )


def loose_regex():
    generator, regex = outlines.Generator(wrapped, outlines.types.Regex(LOOSE)), pg.Regex(LOOSE)
    compare(
        "64 tokens under a loose regex, against outlines.Generator",
        lambda n: pg.generate(fresh(), essay(n), regex, max_tokens=64),
        lambda n: generator(essay(n), max_new_tokens=64, do_sample=False),
        agree=lambda ours, theirs: same_text(ours, theirs) and len(ours.steps) == 64,
    )


def first_mask():
    def schema(number):
        fields = {
            f"{name}{number}": {"type": "string", "maxLength": length}
            for name, length in (("title", 40), ("author", 30), ("summary", 80))
        }
        return {"type": "object", "properties": fields, "required": list(fields)}

    vocabulary = Vocabulary(
        tokenizer.eos_token_id, {data: [token] for token, data in enumerate(model.vocabulary.tokens) if data}
    )
    for engine in ("outlines", "llguidance"):
        compare(
            f"New schema to first mask on our {engine} engine, against outlines_core.Index",
            lambda n, engine=engine: pg.JsonSchema(schema(n), engine=engine).allowed_tokens(model),
            lambda n: sorted(Guide(Index(build_regex_from_schema(json.dumps(schema(n))), vocabulary)).get_tokens()),
            agree=lambda ours, theirs: ours == theirs,
        )


def fifty_states():
    def prompt(number):
        return f"Which US state is best known for its {TOPICS[number]}?"

    def a_pass_per_node(number):
        start, after = chat_tokens(prompt(number)), cache(lambda path: full_pass(start + list(path)))
        paths = [(*tokenizer.encode(state), tokenizer.eos_token_id) for state in STATES]
        return [sum(after(path[:i])[token].item() for i, token in enumerate(path)) for path in paths]

    compare(
        "50 states, against a full pass per tree node",
        lambda n: pg.choices(fresh(), prompt(n), STATES, end="eos"),
        a_pass_per_node,
        rounds=3,
        agree=lambda ours, theirs: np.allclose(ours.to_frame().logprob, theirs, atol=1e-3),
    )


def rubric_table():
    criteria = "".join(
        f"A review that mentions {a} and {b} with warmth counts as positive. " for a in TOPICS for b in TOPICS
    )

    def template(number):
        rubric = tokenizer.decode(tokenizer.encode(f"Rubric {number}. {criteria}")[:300])
        return rubric + "\nIs this review positive, yes or no?\nReview: {review}"

    reviews = [
        f"Visit {i}: the {TOPICS[i % 6]} seemed {['fine', 'awful', 'splendid', 'dull'][i % 4]} to us."
        for i in range(100)
    ]
    ids = [tokenizer.encode(option)[0] for option in ("yes", "no")]
    compare(
        "100 rows under a 300-token rubric, against a full pass per row",
        lambda n: pg.score_table(
            fresh(), pd.DataFrame({"review": reviews}), template(n), ["yes", "no"], end=None, progress=False
        ),
        lambda n: [
            full_pass(chat_tokens(template(n).format(review=review)))[ids].softmax(0)[0].item() for review in reviews
        ],
        rounds=1,
        agree=lambda ours, theirs: np.allclose(ours.p_yes, theirs, atol=1e-4),
    )


def multiple_choice():
    def quiz(seed, count):
        pairs = np.random.default_rng(seed).integers(10, 50, (count, 2))
        rows = [[f"What is {a} plus {b}?", *(f"It is {a + b + miss}" for miss in (0, 1, -2, 10))] for a, b in pairs]
        return pd.DataFrame(rows, columns=["question", *"abcd"])

    def chat(number, question):
        turns = [
            turn for row in quiz(99 + number, 5).itertuples() for turn in (("user", row.question), ("assistant", row.a))
        ]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", question)]]

    def ours(number, count=200):
        options = ["{a}", "{b}", "{c}", "{d}"]
        return pg.score_table(
            fresh(), quiz(number, count), chat(number, "{question}"), options, end=None, progress=False
        )

    @torch.inference_mode()
    def log_likelihood(start, option):
        tokens = tokenizer.encode(option)
        logits = network(torch.tensor([start + tokens[:-1]]), logits_to_keep=len(tokens), use_cache=False).logits[0]
        return logits.log_softmax(-1)[range(len(tokens)), tokens].sum()

    def a_pass_per_option(number):
        found = []
        for row in quiz(number, 200 if number else 2).itertuples():
            start = tokenizer.apply_chat_template(chat(number, row.question), add_generation_prompt=True)["input_ids"]
            found.append(torch.stack([log_likelihood(start, option) for option in row[2:]]).softmax(0)[0].item())
        return found

    title = "200 multiple-choice rows with five worked examples, against"
    compare(
        f"{title} a full pass per option", ours, a_pass_per_option, 1, lambda a, b: np.allclose(a.p_a, b, atol=1e-4)
    )
    compare(f"{title} 2,000", ours, lambda number: ours(number, 2_000 if number else 2), rounds=1)


def gguf():
    if find_spec("llama_cpp") is None:
        print('GGUF: left out, since the extra is absent: pip install ".[llama]"')
        return
    for kind in ("Q8_0", "F16"):
        with tempfile.TemporaryDirectory() as folder:
            against_llama_cpp(kind, pg.load(write_gguf(network, tokenizer, Path(folder, "model.gguf"), kind)))


def against_llama_cpp(kind, converted):
    regex, no_end = pg.Regex(LOOSE), dict.fromkeys(converted.vocabulary.end_ids, -100.0)

    def freely(number):
        converted.llama.reset()
        prompt = chat_tokens(essay(number))
        return converted.llama(prompt, max_tokens=64, temperature=0, logit_bias=no_end)

    for title, ours in (("our own pass", fresh), ("its GGUF file", lambda: converted)):
        compare(
            f"64 tokens under a loose regex on {title}, against llama-cpp-python generating freely at {kind}",
            lambda n, ours=ours: pg.generate(ours(), essay(n), regex, max_tokens=64),
            freely,
            rounds=12,
        )


def many_prompts():
    regex = pg.Regex(LOOSE)

    def one_at_a_time(number):
        fresh()
        return [pg.generate(model, prompt, regex, 32) for prompt in essays(number)]

    def many(number, count=16):
        return pg.generate_many(fresh(), essays(number, count), regex, 32, progress=False)

    compare(
        "16 prompts of 32 tokens with generate_many, against one at a time",
        many,
        one_at_a_time,
        rounds=3,
        agree=lambda ours, theirs: [trace.text for trace in ours] == [trace.text for trace in theirs],
    )
    compare("16 prompts, against 160", many, lambda n: many(n, 160), rounds=1)


for benchmark in (
    six_fields,
    optional_fields,
    loose_regex,
    first_mask,
    fifty_states,
    rubric_table,
    multiple_choice,
    many_prompts,
    gguf,
):
    if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
        benchmark()
