import json

import pytest

import playground as pg
from tests.stand_in import completion
from tests.support import read_cases

TRIP = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 9}}}
TRIP |= {"required": ["city", "days"], "additionalProperties": False}
GOOD, CUT = '{"city": "Oslo", "days": 2}', '{"city": "Os'
CALL = f'{{"name": "plan", "arguments": {GOOD}}}'


def judged(text, constraint=TRIP):
    found = pg.explain(text, constraint)
    return found.verdict, found.cause


@pytest.mark.parametrize("case", read_cases("output_cases.jsonl"), ids=lambda case: case["id"])
def test_hard_cases(case):
    found = pg.explain(case["text"], pg.JsonSchema(case["schema"]))
    assert (found.verdict, found.cause) == (case["verdict"], case["cause"])
    assert {problem.pointer for problem in found.problems} >= set(case.get("pointers", ()))


@pytest.mark.parametrize(
    ("text", "verdict", "cause"),
    [
        (f"<think>Perhaps {GOOD}, but", "cut_off", "token_limit"),
        (f"<think>Hm.</think>\n{CUT}", "cut_off", "token_limit"),
        (f"<think>{GOOD}</think>", "wrapped", "applied_too_early"),
        ("<think>" + "Wait, no. " * 20, "looping", "loop"),
        (f"<think>Hm.</think>{GOOD}<|im_end|>", "wrapped", "unparsed_reasoning"),
        (f"<think>Hm.</think>```json\n{GOOD}\n```", "wrapped", "not_enforced"),
        (f"analysisHm.assistantfinal{GOOD}", "wrapped", "unparsed_reasoning"),
        (f"<think>Hm.</think><tool_call>{CALL}</tool_call>", "wrapped", "unparsed_tool_call"),
        (f"[TOOL_CALLS][{CALL}]", "wrapped", "unparsed_tool_call"),
        (
            f"<|channel|>commentary to=functions.plan <|constrain|>json<|message|>{GOOD}<|call|>",
            "wrapped",
            "unparsed_tool_call",
        ),
        (CALL.replace("arguments", "parameters"), "wrapped", "unparsed_tool_call"),
        (f"<tool_call>{CALL.replace('2', '20')}</tool_call>", "invalid", "not_enforced"),
        (f"{GOOD}</s>", "wrapped", "stray_token"),
        ('{"city": "</think><tool_call><|im_end|>```", "days": 2}', "valid", None),
        ('{"city": "</think><|im_end|>", "days": 2,}', "invalid", "not_enforced"),
        ('{"city": "a <tool_call> b', "cut_off", "token_limit"),
        ('{"city": "Oslo", "days": [', "invalid", "not_enforced"),
        ('{"city": "Oslo", "days": 1' + "0" * 60, "invalid", "not_enforced"),
        ('{"city": "Oslo",' + "\n" * 60, "looping", "loop"),
    ],
)
def test_an_output_gets_its_cause(text, verdict, cause):
    assert judged(text) == (verdict, cause)


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (f"Here it is: {CUT}", ["cut off", "prose"]),
        ('```json\n{"city": "Oslo", "days": 2,}\n```', ["trailing", "code fence"]),
    ],
)
def test_two_faults_are_both_named(text, faults):
    found = pg.explain(text, TRIP)
    assert found.cause == "not_enforced"
    assert all(
        word in problem.message and word in found.message for word, problem in zip(faults, found.problems, strict=True)
    )


def test_repetition_is_a_loop_only_where_nothing_would_end_it():
    zeros = "[" + "0, " * 30
    assert [judged(zeros, {"type": "array"} | bound)[1] for bound in ({}, {"maxItems": 64})] == ["loop", "token_limit"]
    assert [judged("0" * 40, pg.Regex(pattern))[1] for pattern in ("0+1", "[01]{64}")] == ["loop", "token_limit"]
    assert "runs on for 40 digits" in str(pg.explain("1." + "3" * 40, {"type": "number"}))


def stream(text, finish):
    chunks = [{"choices": [{"delta": {"content": character}, "finish_reason": None}]} for character in text]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish}]})
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n"


@pytest.mark.parametrize(
    "reply",
    [
        lambda text, ends: completion(text, "stop" if ends else "length"),
        lambda text, ends: repr(completion(text, "stop" if ends else "length")),
        lambda text, ends: stream(text, "stop" if ends else "length"),
        lambda text, ends: {"choices": [{"text": text, "finish_reason": "stop" if ends else "length"}]},
        lambda text, ends: {"message": {"content": text}, "done": True, "done_reason": "stop" if ends else "length"},
        lambda text, ends: {"content": text, "stop": True, "stop_type": "eos" if ends else "limit"},
        lambda text, ends: {"text": text, "meta_info": {"finish_reason": {"type": "stop" if ends else "length"}}},
        lambda text, ends: (
            {"object": "response", "output": [{"type": "message", "content": [{"text": text}]}]}
            | ({"status": "completed"} if ends else {"incomplete_details": {"reason": "max_output_tokens"}})
        ),
    ],
)
def test_the_finish_reason_of_a_whole_reply_is_evidence(reply):
    assert [judged(reply(GOOD, True)), judged(reply(CUT, False))] == [("valid", None), ("cut_off", "token_limit")]
    found = pg.explain(reply(CUT, True), TRIP)
    assert (found.text, found.cause, len(found.alternatives)) == (CUT, None, 2)


def test_the_other_parts_of_a_reply_are_read():
    call = {"function": {"name": "plan", "arguments": GOOD}}
    assert judged(completion(None, "tool_calls", tool_calls=[call])) == ("valid", None)
    assert judged(completion(None, reasoning_content=GOOD)) == ("wrapped", "applied_too_early")
    assert judged(completion("", "length", reasoning="So the user")) == ("cut_off", "token_limit")
    with pytest.raises(pg.PlaygroundError, match=r"server's error.*no such model"):
        pg.explain({"error": {"message": "no such model", "code": 404}}, TRIP)


def test_an_answer_that_looks_like_a_reply_is_an_answer():
    assert judged('{"done": true, "response": "x"}', {"properties": {"done": {"type": "boolean"}}}) == ("valid", None)


def test_the_request_is_evidence_too():
    request = pg.read_request({"prompt": "a", "guided_json": TRIP, "stop": ["}"]})
    assert "vLLM has dropped" in pg.explain("Sure!", request).remedy
    assert "stop string `}`" in pg.explain(completion(GOOD[:-1]), request).remedy


def test_the_engines_that_would_admit_this_very_text_are_named():
    assert "Outlines, as shipped, admits" in pg.explain(GOOD.replace("2", "20"), TRIP).remedy
    assert "as shipped" not in pg.explain(GOOD.replace("2", "true"), TRIP).remedy
