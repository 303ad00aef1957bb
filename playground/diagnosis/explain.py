"""Say why an output from somewhere else does or doesn't meet a constraint. No weights are needed."""

import json
from dataclasses import replace
from typing import Any

from playground.arguments import check_text, checked
from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint
from playground.constraints.kinds import as_constraint
from playground.constraints.regex.kind import Regex
from playground.diagnosis.causes import concluded
from playground.diagnosis.clues import Evidence
from playground.diagnosis.explained_tokens import explained_tokens, servers_tokens
from playground.diagnosis.faults import Faults, faults_in, in_thought
from playground.diagnosis.reply import Reply, ServerError, read_reply
from playground.diagnosis.request import Request
from playground.diagnosis.tool_calls import as_call, is_a_call
from playground.errors import PlaygroundError
from playground.models.loading import as_tokenizer
from playground.results.explanation import Explanation, Problem
from playground.results.trace import ConstraintRecord

_MOST_CALLS = 20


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
    compiled = request.constraint if request else as_constraint(constraint)
    try:
        reply = read_reply(text, compiled.rules if compiled else ())
    except ServerError as error:
        suspects = (
            [d.message for d in request.diagnostics if d.severity != "hint" or "pattern" in d.message]
            if request
            else []
        )
        raise ServerError(" ".join([str(error), *["In the request:"] * bool(suspects), *suspects])) from None
    if compiled is None and request and reply.is_whole and not any(d.severity == "error" for d in request.diagnostics):
        compiled = _any_words(reply)
    if compiled is None:
        why = f" {request.diagnostics[0].message}" if request and request.diagnostics else ""
        raise PlaygroundError(f"There is no regex, schema or grammar to hold the output to.{why}")
    return explained(Evidence(compiled, reply, request), tokenizer)


def _any_words(reply: Reply) -> Constraint | None:
    """A reply with nothing in its content is at fault under no constraint too."""
    return None if reply.text.strip() or reply.calls else Regex(r"(?s)\s*\S.*")


def explained(evidence: Evidence, tokenizer: Any = None) -> Explanation:
    reply, tools = evidence.reply, evidence.request and evidence.request.tools_schema
    if reply.calls and isinstance(tools, Constraint):
        evidence = replace(evidence, constraint=tools)
    constraint = evidence.constraint
    check_text("The output", reply.text + reply.reasoning + "".join(map("".join, reply.calls.values())))
    text, faults = _judged(evidence)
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


def _judged(evidence: Evidence) -> tuple[str, Faults]:
    """The part of the reply that is its answer, and what is wrong with that. Of several calls, the first bad one."""
    reply, constraint, request = evidence.reply, evidence.constraint, evidence.request
    if reply.calls:
        judged = [_judged_call(name, given, evidence) for name, given in list(reply.calls.values())[:_MOST_CALLS]]
        return next((pair for pair in judged if pair[1].verdict != "valid"), judged[0])
    if reply.reasoning.strip() and not reply.text.strip():
        if request and request.constraint is None:  # there is no telling an answer from reasoning
            return reply.reasoning, in_thought(reply.reasoning, 0, None)
        return reply.reasoning, in_thought(reply.reasoning, 0, constraint)
    faults = faults_in(reply.text, constraint)
    if faults.verdict == "valid" and reply.is_whole and request and request.tools_schema is constraint:
        problem = Problem("The call stands in the reply's content, and not among its tool calls", position=0)
        faults = Faults("wrapped", "unparsed_tool_call", f"{problem.message}.", (problem,), reply.text)
    return reply.text, faults


def _judged_call(name: str, arguments: str, evidence: Evidence) -> tuple[str, Faults]:
    constraint, is_cut = evidence.constraint, evidence.reply.finish == "length"
    if evidence.request and evidence.request.tools and name not in evidence.request.tools:
        problem = Problem(
            f"The model calls `{visible(name[:80])}`, which is none of the request's tools", "name", "/name"
        )
        return arguments, Faults("invalid", "not_enforced", f"{problem.message}.", (problem,), arguments)
    if not arguments.strip() and not is_cut:
        problem = Problem(f"The call to `{visible(name[:80])}` has no arguments, not even `{{}}`", position=0)
        return arguments, Faults("invalid", "unparsed_tool_call", f"{problem.message}.", (problem,), arguments)
    text = as_call(name, arguments, not is_cut) if is_a_call(constraint) else arguments
    return text, faults_in(text, constraint)
