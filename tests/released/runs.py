"""Runs on a real model, through the public API alone, so that any release can make them.

`python -m tests.released.runs` records them in tests/data/runs.json.
"""

import json

import pandas as pd

import playground as pg
from tests.support import DATA, PERSON, SMOL

JUDGE = {
    "type": "object",
    "properties": {
        "mood": {"type": "choice_probs", "enum": ["positive", "mixed", "negative"]},
        "stars": {"type": "p_integer", "minimum": 1, "maximum": 10},
    },
}
SAMPLINGS = {"greedy": {}, "seeded": {"temperature": 0.9, "top_p": 0.95, "seed": 11}}


def phone(model, **sampling):
    return pg.generate(model, "Give me a phone number.", pg.Regex("[0-9]{3}-[0-9]{4}"), **sampling)


def schema(model, **sampling):
    return pg.generate(model, "Invent a person.", pg.JsonSchema(PERSON), 24, finish_in_budget=True, **sampling)


def fields(model, **sampling):
    return pg.generate(model, "Judge this review: Good soup, slow service.", pg.JsonSchema(JUDGE), **sampling)


def continuation(model, **sampling):
    wait = pg.Continuation(tries=1, probe=["2", "3"])
    return pg.generate(model, "How many r in berry?", pg.Regex(r"[A-Za-z ]{1,16}\."), continuation=wait, **sampling)


def thinking(model, **sampling):
    thought = pg.Thinking(min_tokens=3, max_tokens=8, end=".")
    return pg.generate(model, "What is 3 + 4?", pg.Regex("[0-9]"), thinking=thought, **sampling)


def branch(model, **sampling):
    return pg.branch(model, phone(model, **sampling), 1, "7")


def of_scores(scores):
    return [number for option in scores.options for number in (option.prob, option.masked_prob)] + [scores.coverage]


def of_trace(trace):
    scored = [*trace.choices.values(), *(round_.scores for round_ in trace.rounds if round_.scores)]
    return {
        "exact": [[s.token_id, s.kind, s.cause, s.round, s.allowed] for s in trace.steps] + [trace.finish_reason],
        "probs": [n for s in trace.steps for n in (s.prob, s.masked_prob, s.allowed_mass)]
        + [number for scores in scored for number in of_scores(scores)],
    }


def choices(model):
    scores = pg.choices(model, "Rate 'A masterpiece!' from 1 to 10.", range(1, 11), prefix="Rating: ")
    return {"exact": [branch.token_id for branch in scores.tree], "probs": of_scores(scores)}


def table(model):
    frame = pd.DataFrame({"review": ["Superb!", "Dull.", "Fine, I suppose."]})
    scored = pg.score_table(model, frame, "Is this review positive? {review}", ["Yes", "No"])
    return {"exact": list(scored.best), "probs": scored[["p_Yes", "p_No", "coverage"]].to_numpy().ravel().tolist()}


RUNS = {"choices": choices, "table": table} | {
    f"{run.__name__}-{name}": lambda model, run=run, sampling=sampling: of_trace(run(model, **sampling))
    for run in (phone, schema, fields, continuation, thinking, branch)
    for name, sampling in SAMPLINGS.items()
}

if __name__ == "__main__":
    smol = pg.load(SMOL, device="cpu")
    (DATA / "runs.json").write_text(json.dumps({name: run(smol) for name, run in RUNS.items()}) + "\n")
