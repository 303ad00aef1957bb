"""The subcommands that look into another server's output."""

import json
import sys
from argparse import Namespace

from playground.cli.sources import constraint_of, text_or_file
from playground.constraints.constraint import Constraint
from playground.diagnosis import ask as asking
from playground.diagnosis import explain as explaining
from playground.diagnosis.request import Request, read_request
from playground.errors import PlaygroundError
from playground.files import decode
from playground.results.explanation import Explanation
from playground.views.diagnosis import debug_data
from playground.views.terminal import diagnostic_text, engines_text, explanation_text, printable


def debug(options: Namespace) -> int:
    request = _request(options)
    explanation = None
    if options.reply is not None and not any(d.severity == "error" for d in request.diagnostics):
        is_piped = options.reply == "-"
        reply = (
            decode(sys.stdin.buffer.read(), "The input", options.encoding)
            if is_piped
            else text_or_file(options.reply, options.encoding)
        )
        explanation = explaining.explain(reply, request)
    return _report(
        request, explanation, request.constraint if options.engines or options.reply is None else None, options
    )


def ask(options: Namespace) -> int:
    request = _request(options)
    if request.constraint is None:
        return _report(request, None, None, options)
    if (prompt := options.prompt or request.prompt) is None:
        raise PlaygroundError("Give a prompt, or a --request that has one.")
    model, limit = options.server_model or request.model, options.max_tokens or request.max_tokens or 256
    return _report(request, asking.ask(options.url, prompt, request.constraint, model, limit), None, options)


def _request(options: Namespace) -> Request:
    if options.request is not None:
        return read_request(text_or_file(options.request, options.encoding, "request", r"[{\[]|curl\s"))
    if (constraint := constraint_of(options)) is None:
        raise PlaygroundError("Give --request, --schema, --regex or --grammar.")
    return Request.holding(constraint)


def _report(request: Request, explanation: Explanation | None, compared: Constraint | None, options: Namespace) -> int:
    engines = compared.portability() if compared else {}
    if options.json:
        print(json.dumps(debug_data(request.diagnostics, explanation, engines)))
    else:
        remarks = "\n".join(diagnostic_text(request.source, diagnostic) for diagnostic in request.diagnostics)
        print(
            printable(
                "\n\n".join(
                    filter(None, [explanation_text(explanation) if explanation else "", remarks, engines_text(engines)])
                )
            )
        )
    return 1 if request.constraint is None else 3 if explanation and not explanation.valid else 0
