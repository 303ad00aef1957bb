from xml.etree import ElementTree

import pytest

import playground as pg
from playground.constraints.rules.saved import rules_from_dict
from playground.constraints.rules.stack import boxes_of
from playground.views.rule_svg import rule_svg
from tests.support import PERSON, read_cases


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    ("constraint", "picture", "labels"),
    [
        (lambda: pg.Regex("ab|c"), "State machine", ["ab", "c"]),
        (lambda: pg.Regex(r"^(?!x)\w{1,200}"), "Rules", [r"\w", "up to 200 times", "not followed by"]),
        (lambda: pg.JsonSchema(PERSON, extra_keys=True), "Rules", ['"age"', "integer ≥ 0, ≤ 120", "other key"]),
        (lambda: pg.JsonSchema({"enum": list(range(500))}, engine="llguidance"), "Rules", ["99", "400 more"]),
        (lambda: pg.Grammar('root ::= "<b>&\\x01" more?\nmore ::= root'), "Rules", ["root", "more", r"<b>&\x01"]),
    ],
)
def test_the_picture_is_the_machine_if_that_can_be_read_and_else_the_rules(constraint, picture, labels):
    svg = constraint().to_svg()
    assert (ElementTree.fromstring(svg).get("aria-label"), set(labels) - set(texts(svg))) == (picture, set())


def test_every_box_that_a_text_can_stand_in_is_drawn_once():
    cases = [case for name in ("schema_cases.jsonl", "grammar_cases.jsonl") for case in read_cases(name)[::3]]
    for case in (case for case in cases if case["expect"] == "accept"):
        constraint = pg.JsonSchema(case["schema"]) if "schema" in case else pg.Grammar(case["grammar"])
        rules = rules_from_dict(constraint.saved_rules)
        for name in constraint.rules:
            tree = ElementTree.fromstring(rule_svg(rules, name, {})[0])
            drawn = sorted(int(node.get("data-box")) for node in tree.iter() if node.get("data-box"))
            # An object with one key needs no comma.
            boxes = boxes_of(rules.bodies[name])
            assert drawn == [n for box, n in boxes.items() if n in drawn or getattr(box, "label", "") != ","], case[
                "id"
            ]
