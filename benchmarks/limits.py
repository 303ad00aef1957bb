"""Where a run's time goes, and how near it comes to this machine's two limits.

A pass can't be quicker than reading the weights once, nor than its tokens' multiplications. Both are measured beside
each round, since a virtual machine's speed drifts. The limits are those of the passes that were run, with their
drafts, right or wrong.
"""

import statistics
import time
from collections import Counter

import pandas as pd
import torch

import playground as pg
from benchmarks.workloads import LOOSE, NAME, SIX_FIELDS, essay, essays, extraction
from playground.models.hf.attention import Attention
from playground.models.hf.batched import BatchedModel
from playground.models.hf.cpu_tuning import PackedLinear
from playground.models.hf.decoder import Decoder

ROUNDS = 5
MANY_TOKENS = 120

model = pg.load(NAME, device="cpu")
if not isinstance(model, BatchedModel) or not model.decoder.weights.is_packed:
    raise SystemExit("The limits are worked out for packed weights, which this model or processor doesn't have.")
weights = model.decoder.weights
sizes = [layer.in_features * layer.out_features for layer in weights.linear_layers]
output_size, body_size = sizes[-1], sum(sizes[:-1])
as_large_as_the_weights = torch.ones(sum(sizes) // 2)  # four bytes each, where a weight has two
spent = Counter()
passes = []  # the multiplications of each

WORK = {
    "64 tokens": lambda n: pg.generate(model, essay(n), pg.Regex(LOOSE), 64),
    "Six fields": lambda n: pg.generate(model, extraction(n), pg.JsonSchema(SIX_FIELDS), 128),
    "16 prompts": lambda n: pg.generate_many(model, essays(n), pg.Regex(LOOSE), 32, progress=False),
}


def seconds_of(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def seconds_to_read():
    return statistics.median(seconds_of(as_large_as_the_weights.sum) for _ in range(9))


def seconds_to_multiply():
    """For one multiplication, in a product that has so many tokens that reading the weights doesn't count."""
    layer = weights.layers[0].gate_up
    rows = torch.ones(MANY_TOKENS, layer.in_features)
    seconds = statistics.median(seconds_of(layer, rows) for _ in range(25))
    return seconds / (MANY_TOKENS * layer.in_features * layer.out_features)


def add_clock(owner, method, part):
    plain = getattr(owner, method)

    def timed(*arguments):
        started = time.perf_counter()
        result = plain(*arguments)
        spent[part] += time.perf_counter() - started
        return result

    setattr(owner, method, timed)


def counted_pass(segments):
    passes.append(sum(len(each.tokens) * body_size + each.wanted * output_size for each in segments))
    return Decoder.forward(model.decoder, segments)


def profile(work, number):
    reading, multiplying = seconds_to_read(), seconds_to_multiply()
    model.prefixes.clear()
    spent.clear()
    passes.clear()
    seconds = seconds_of(work, number)
    parts = {
        "products": spent["products"],
        "attention": spent["attention"],
        "rest of the pass": spent["pass"] - spent["products"] - spent["attention"],
        "outside the model": seconds - spent["pass"],
        "reading limit": len(passes) * reading,
        "both limits": sum(max(reading, count * multiplying) for count in passes),
    }
    return {
        "one reading, ms": 1000 * reading,
        "GFLOPS": 2e-9 / multiplying,
        "seconds": seconds,
        "passes": len(passes),
        **{f"{name}, %": 100 * part / seconds for name, part in parts.items()},
    }


add_clock(PackedLinear, "forward", "products")
add_clock(Attention, "__init__", "attention")
add_clock(Attention, "attend", "attention")
add_clock(Decoder, "forward", "pass")
model.decoder.forward = counted_pass

medians = {}
for title, work in WORK.items():
    work(0)  # to warm up
    medians[title] = pd.DataFrame(profile(work, number) for number in range(1, ROUNDS + 1)).median()
print(f"The weights take {2 * sum(sizes) / 1e6:.0f} MB. Medians of {ROUNDS} rounds:")
print(pd.DataFrame(medians).round(2).to_string())
