import re
import sys
import xml.etree.ElementTree as ET

import pytest

import playground as pg
from playground.views.diagram import Diagram, Place
from playground.views.feed import scores_data, trace_messages
from tests.support import PERSON, STUDENT, Scripted, saying

NASTY = '</text><script>&amp;"\\N $x$'


def diagram_of(constraint):
    return Diagram(constraint.automaton.to_dict(), constraint.kind == "schema")


def labels(constraint):
    return sorted(edge.label for edge in diagram_of(constraint).edges)


def test_runs_of_literals_are_one_edge_and_classes_stay_apart():
    assert labels(pg.Regex(r"Call \d{2}(true|false)")) == ["Call ", r"\d", r"\d", "false", "true"]
    assert labels(pg.Regex("ab(cd)?")) == ["ab", "cd"]


def test_a_json_diagram_hides_escapes_and_optional_spaces():
    schema = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "null"}}}
    assert labels(pg.JsonSchema(schema, strict=True)) == ['","b":null}', r'[^"\\]', '{"a":"']


@pytest.mark.parametrize(
    ("constraint", "texts"),
    [
        (pg.Regex("(true|false|a[bc]*)+ ?x"), []),
        (pg.JsonSchema(PERSON), ['{ "name" : "a\\n\\u001f" , "age" : 12 , "is_student" : false }']),
        (
            pg.JsonSchema(STUDENT),
            ['{"name":"\\ud83e\\udd9c\\\\ ","age":"8","is_student2":"true","courses":[ "\\"" , "" ]}'],
        ),
        (
            pg.JsonSchema({"type": "array", "items": {"type": "string", "pattern": '^a ?"[\\s\\\\]$'}}),
            ['["a \\"\\u001c","a\\"\\\\"]'],
        ),
    ],
)
def test_every_character_lights_an_edge_that_goes_on_from_the_last(constraint, texts):
    diagram = diagram_of(constraint)
    for text in texts + constraint.samples(20):
        path, place = constraint.automaton.walk(text), Place()
        assert len(path) == len(text) + 1
        for index in range(len(text)):
            node = place.node
            edges, place = diagram.follow(path[index : index + 2], place)
            assert {diagram.edges[number].source for number in edges} == {node}, (text, index)
        assert place.node in diagram.accepting


def test_a_token_that_crosses_several_states_lights_its_whole_path():
    regex = pg.Regex(r"\d\d(true|false)")
    edges, _ = diagram_of(regex).follow(regex.automaton.walk("12true"), Place())
    assert [diagram_of(regex).edges[number].label for number in edges] == [r"\d", r"\d", "true"]


def test_a_large_machine_is_drawn_a_neighbourhood_at_a_time():
    messages = trace_messages(pg.generate(Scripted(lambda text: ["a"]), ">", pg.Regex("[ab]{100}")))
    drawings = [message for message in messages if message["type"] == "drawing"]
    assert 3 <= len(drawings) <= 6
    assert "77 more nodes are hidden" in drawings[0]["caption"]
    for step in (message for message in messages if message["type"] == "step"):
        svg = drawings[step["drawing"]]["svg"]
        assert f'data-node="{step["next_state"]}"' in svg
        assert all(f'data-edge="{edge}"' in svg for edge in step["edges"])


def svg_texts(svg):
    return ["".join(node.itertext()) for node in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_users_text_is_text_in_svg_and_in_plotly_labels():
    [_, drawing, *_] = trace_messages(pg.generate(saying([]), ">", pg.Regex(re.escape(NASTY))))
    assert NASTY.replace(" ", "␣") in svg_texts(drawing["svg"])
    data = scores_data(pg.choices(Scripted(), "\n", ["<b>$x$", "a&amp;"]))
    assert data["figure"]["layout"]["yaxis"]["ticktext"] == ["&lt;b&gt;&#36;x&#36;", "a&amp;amp;"]
    assert any(text.startswith("<b>$x$: ") for text in svg_texts(data["tree"]))


def test_hundreds_of_options_stay_readable():
    data = scores_data(pg.choices(Scripted(lambda text: ["7"]), "\n", [*range(500), "x" * 900]))
    assert (len(data["options"]), len(data["figure"]["data"][0]["x"]), data["tree"].count("dp-leaf")) == (501, 25, 16)


def test_without_graphviz_the_view_has_its_steps_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    start, *steps, _ = trace_messages(pg.generate(saying(["a"]), ">", pg.Regex("a")))
    assert [step["type"] for step in steps] == ["step", "step"]
    assert not start["constraints"][0]["hasMachine"]
    assert "apt-get install" in start["constraints"][0]["note"]
