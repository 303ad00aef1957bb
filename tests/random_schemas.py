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
