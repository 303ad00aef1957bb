import pytest

import playground as pg


def nested_arrays(levels):
    schema = {"type": "integer"}
    for _ in range(levels - 1):
        schema = {"type": "array", "prefixItems": [schema], "items": False}
    return schema


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: pg.Regex("a" * 20_001), "20,000"),
        (lambda: pg.Regex("(" * 101 + ")" * 101), "100"),
        (lambda: pg.JsonSchema({"description": "x" * 200_000}), "200,000"),
        (lambda: pg.JsonSchema(nested_arrays(65)), "64"),
        (lambda: pg.JsonSchema(nested_arrays(5_000)), "64"),
        (lambda: pg.JsonSchema("[" * 100_000), "64"),
        (lambda: pg.JsonSchema({"type": "p_integer", "minimum": 0, "maximum": 10**30}), "5,000"),
        (lambda: pg.Continuation(tries=21), "20"),
        (lambda: pg.Continuation(probe=range(10**12)), "5,000"),
    ],
)
def test_input_past_a_limit_is_refused_with_the_limit_and_its_setting(make, limit):
    with pytest.raises(pg.PlaygroundError, match=f"the limit is {limit}. The setting PLAYGROUND_MAX_"):
        make()


def test_input_at_a_limit_is_taken():
    assert pg.Regex("(" * 100 + "a" + ")" * 100).matches("a")
    assert pg.Regex("a" * 20_000).matches("a" * 20_000)
    assert pg.JsonSchema(nested_arrays(64)).matches("[" * 63 + "1" + "]" * 63)


def test_a_setting_raises_a_limit(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_TRIES", "30")
    assert pg.Continuation(tries=30).tries == 30
    monkeypatch.setenv("PLAYGROUND_MAX_TRIES", "many")
    with pytest.raises(pg.PlaygroundError, match="PLAYGROUND_MAX_TRIES must be a whole number"):
        pg.Continuation()
