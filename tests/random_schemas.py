"""Random schemas, and random texts that their guides allow."""

import numpy as np
from hypothesis import strategies as st

from tests.support import Scripted

BYTES = Scripted(words=['",', '":', '"}', "true", "10", "é"])


def some_of(**keywords):
    return st.fixed_dictionaries({}, optional=keywords)


def typed(name, keywords):
    return keywords.map(lambda found: {"type": name, **found})


small, bounds = st.integers(0, 3), st.integers(-120, 120) | st.sampled_from([0.5, -2.25])
numeric = some_of(minimum=bounds, maximum=bounds, exclusiveMinimum=bounds, multipleOf=st.just(3))
patterns = st.sampled_from(["^[a-c]+$", r'^\w"\\$', "b$", r"^a|\s$", "^[^,]{1,3}$", "^$|^x$", "^(?=.*1)[a1]{2}$"])
names = st.sampled_from(["a", "b", 'q"', "é/~"])
scalars = st.one_of(
    typed("integer", numeric),
    typed("number", numeric),
    typed("string", some_of(minLength=small, maxLength=small, pattern=patterns)),
    typed(
        "string",
        st.fixed_dictionaries({"format": st.sampled_from(["date", "date-time", "email", "ipv4", "uuid", "time"])}),
    ),
    st.sampled_from(
        [{"type": "boolean"}, {"type": ["null", "integer"]}, {"const": {"k": [1]}}, {"enum": [1, "1", None]}, {}]
    ),
)


def containers(inner):
    lists = st.lists(inner, min_size=1, max_size=2)
    name_lists = st.lists(names, unique=True, max_size=2)
    key_rules = st.lists(
        st.fixed_dictionaries({"required": st.lists(names, min_size=1, max_size=1)}), min_size=2, max_size=2
    )
    objects = st.fixed_dictionaries(
        {"properties": st.dictionaries(names, inner, min_size=1)},
        optional={"required": name_lists, "additionalProperties": st.just(False) | inner},
    )
    return st.one_of(
        typed("array", some_of(items=inner, prefixItems=lists, minItems=small, maxItems=small)),
        typed("object", objects),
        typed("object", objects),
        typed("object", some_of(oneOf=key_rules, dependentRequired=st.dictionaries(names, name_lists))),
        st.tuples(st.sampled_from(["anyOf", "oneOf", "allOf"]), lists).map(lambda pair: {pair[0]: pair[1]}),
    )


schemas = st.recursive(scalars, containers, max_leaves=5)

# Schemas and values drawn from so few parts that they often meet.
KEYS, ATOMS = ["a", "b", "ab", "é"], [None, True, 0, 1, 3, -2, 2.5, "", "a", "ab", "b/", "é"]


def random_value(rng, depth=2):
    kind = rng.choice(["atom", *["array", "object", "object"] * (depth > 0)])
    if kind == "object":
        return {key: random_value(rng, rng.randrange(depth)) for key in rng.sample(KEYS, rng.randint(0, 3))}
    return rng.choice(ATOMS) if kind == "atom" else [random_value(rng, 0) for _ in range(rng.randint(0, 3))]


def random_schema(rng, depth=2):
    def inner():
        return random_schema(rng, depth - 1) if rng.random() < 0.9 else rng.random() < 0.5

    def some(items, most=2):
        return rng.sample(items, rng.randint(1, most))

    patterns = ["^a", "b$", "^(?!a)", "^.$", "^(?!.*b)a?", "a(?=b)"]
    keywords = {
        "type": lambda: some(["object", "array", "string", "integer", "number", "boolean"]),
        "enum": lambda: some(ATOMS, 4),
        "required": lambda: some(KEYS),
        "pattern": lambda: rng.choice(patterns),
        "uniqueItems": lambda: True,
        **dict.fromkeys(["minimum", "exclusiveMaximum", "maxLength", "minLength"], lambda: rng.randint(0, 2)),
        **dict.fromkeys(["minItems", "maxItems", "minProperties", "maxProperties"], lambda: rng.randint(0, 2)),
    }
    nesting = {
        **dict.fromkeys(["not", "if", "then", "else", "items", "additionalProperties", "propertyNames"], inner),
        **dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], lambda: [inner(), inner()]),
        "properties": lambda: {key: inner() for key in some(KEYS, 3)},
        "patternProperties": lambda: {pattern: inner() for pattern in some(patterns)},
        "dependentRequired": lambda: {rng.choice(KEYS): some(KEYS)},
    }
    chosen = some(list(keywords)) + (some([*nesting, "properties", "properties"], 3) if depth else [])
    chosen += ["then"] * ("if" in chosen)
    return {keyword: (keywords | nesting)[keyword]() for keyword in chosen}


def random_walk(constraint, rng):
    guide, vocabulary, data = constraint.guide(BYTES.vocabulary), BYTES.vocabulary, b""
    while len(data) < 300:
        allowed = np.flatnonzero(guide.allowed()).tolist()
        assert allowed, f"a dead end after {data!r}"
        weights = [25 if vocabulary.tokens[t] in (b"", b'"', b"]", b"}", b",", b"\\") else 1 for t in allowed]
        if (token := rng.choices(allowed, weights)[0]) in vocabulary.end_ids:
            return data.decode()
        guide.advance(token)
        data += vocabulary.tokens[token]
    return None
