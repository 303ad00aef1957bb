import json

from hypothesis import given
from hypothesis import strategies as st

from playground.constraints.schema.position import JsonPosition

texts = st.text('a"\\,:{]é')
values = st.recursive(
    st.none() | st.integers() | texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8
)


def paths(value, path=()):
    yield path
    for key, child in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        yield from paths(child, (*path, key))


@given(values, st.sampled_from([None, 1]), st.booleans())
def test_each_value_is_met_once_at_its_path(value, indent, ascii_only):
    position, met = JsonPosition(), []
    for byte in json.dumps(value, indent=indent, ensure_ascii=ascii_only).encode():
        met += [position.path] * position.starts_value(byte)
        position = position.after(bytes([byte]))
    assert met == list(paths(value))
