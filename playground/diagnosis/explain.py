"""Say why an output from somewhere else does or doesn't meet a constraint. No weights are needed."""

import json
from dataclasses import replace
from typing import Any

from playground.arguments import check_text, checked
from playground.constraints.constraint import Constraint
from playground.constraints.kinds import as_constraint
from playground.diagnosis.causes import Evidence, concluded
from playground.diagnosis.explained_tokens import explained_tokens, servers_tokens
from playground.diagnosis.faults import Faults, faults_in, in_thought
from playground.diagnosis.reply import Reply, read_reply
from playground.diagnosis.request import Request
from playground.errors import PlaygroundError
from playground.models.loading import as_tokenizer
from playground.results.explanation import Explanation, Problem
from playground.results.trace import ConstraintRecord


@checked
def explain(text: str | dict[str, Any], constraint: Any, tokenizer: Any = None) -> Explanation:
    """`text` is the output, or the server's whole reply. `constraint` may be a request from `read_request`, which is
    evidence too. The verdict comes from `re`, `jsonschema` or `lark`, so any white space that JSON allows is fine.

    `tokenizer` is a model, a model's name or a transformers tokenizer. With one, each token gets its allowed count.
    """
    try:
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise PlaygroundError(f"text must be a string or JSON data: {error}.") from None
    check_text("The output", text)
    request = constraint if isinstance(constraint, Request) else None
    if (compiled := request.constraint if request else as_constraint(constraint)) is None:
        why = f" {request.diagnostics[0].message}" if request and request.diagnostics else ""
        raise PlaygroundError(f"Give the regex, schema or grammar that the output should have met.{why}")
    return explained(Evidence(compiled, read_reply(text, compiled.rules), request), tokenizer)


def explained(evidence: Evidence, tokenizer: Any = None) -> Explanation:
    constraint, reply = evidence.constraint, evidence.reply
    check_text("The output", reply.text + reply.reasoning + "".join(map("".join, reply.calls.values())))
    text, faults = _judged(reply, constraint)
    cause, remedy, alternatives, notes = concluded(faults, evidence)
    first = faults.problems[0] if faults.problems else Problem("")
    explanation = Explanation(
        faults.verdict,
        faults.message,
        remedy,
        text,
        ConstraintRecord.of(constraint),
        position=faults.start if faults.verdict == "wrapped" else first.position,
        keyword=first.keyword,
        pointer=first.pointer,
        cause=cause,
        problems=faults.problems,
        alternatives=alternatives,
        notes=notes,
        is_applied=evidence.is_applied,
    )
    # Up to its first fault the text is sound, even where decoding here would have ordered or escaped it otherwise.
    sound = len(text) if explanation.valid else 0 if faults.start else explanation.position or 0
    if tokenizer is not None:
        tokens = explained_tokens(text, constraint, as_tokenizer(tokenizer).vocabulary, sound)
    else:
        tokens = servers_tokens(reply.logprobs, constraint, text, sound)
    return replace(explanation, tokens=tuple(tokens))


def _judged(reply: Reply, constraint: Constraint) -> tuple[str, Faults]:
    """The part of the reply that is its answer, and what is wrong with that. Of several calls, the first bad one."""
    if reply.calls and not (reply.text.strip() and faults_in(reply.text, constraint).verdict == "valid"):
        is_a_call = {"name", "arguments"} <= {name.rpartition(".")[2] for name in constraint.rules}
        calls = reply.calls.values()
        texts = [f'{{"name": {json.dumps(name)}, "arguments": {given}' if is_a_call else given for name, given in calls]
        judged = [
            (text, faults_in(text, constraint))
            for text in (t + "}" * (is_a_call and reply.finish != "length") for t in texts[:20])
        ]
        return next((pair for pair in judged if pair[1].verdict != "valid"), judged[0])
    if reply.reasoning.strip() and not reply.text.strip():
        return reply.reasoning, in_thought(reply.reasoning, 0, constraint)
    return reply.text, faults_in(reply.text, constraint)
