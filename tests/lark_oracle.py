"""What Lark's own parser makes of a grammar."""

import lark


def parsed_by_lark(grammar, texts):
    parser = lark.Lark(grammar, lexer="dynamic_complete", ambiguity="forest")

    def parses(text):
        try:
            return bool(parser.parse(text))
        except lark.UnexpectedInput:
            return False

    return list(filter(parses, texts))
