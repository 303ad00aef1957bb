import pytest
from hypothesis import given
from hypothesis import strategies as st

import playground as pg
from playground.constraints.engines.automaton.graph import Graph, minimal


@pytest.mark.parametrize(
    ("pattern", "states"), [(r"\d{3}-\d{4}", 9), (r"\w{1,100}", 101), ("(a|b)*abb", 4), ("(aa|a)*", 1), ("", 1)]
)
def test_the_automaton_is_minimal_and_over_characters(pattern, states):
    assert len(pg.Regex(pattern).automaton) == states


def test_classes_are_labelled_as_typed():
    edges = pg.Regex(r"\d[A-Za-z\s]\.(?i:x).").automaton.to_dict()["edges"]
    assert [label for _, _, label, _ in edges] == [r"\d", r"[A-Za-z\s]", ".", "[Xx]", r"any but \n"]
    assert [is_literal for *_, is_literal in edges] == [False, False, True, False, False]


def language(graph, start, depth):
    if depth < 0:
        return frozenset()
    onward = [
        (symbol, *rest) for symbol, target in graph.moves[start].items() for rest in language(graph, target, depth - 1)
    ]
    return frozenset(onward + [()] * (start in graph.accepting))


@given(
    st.lists(st.dictionaries(st.integers(0, 1), st.integers(0, 5)), min_size=6, max_size=6),
    st.frozensets(st.integers(0, 5)),
)
def test_minimising_keeps_the_language_and_leaves_no_twins(moves, accepting):
    graph = Graph(moves, accepting)
    smaller = minimal(graph)
    assert language(smaller, 0, 7) == language(graph, 0, 7)
    assert len({language(smaller, state, 7) for state in range(len(smaller.moves))}) == len(smaller.moves)
