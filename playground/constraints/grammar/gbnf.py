"""Read GBNF. Whatever llama.cpp or XGrammar reads as text is read here."""

import re
import sys

from playground.constraints import charsets
from playground.constraints.expression import ANY, Chars, Expression, literal_box
from playground.constraints.grammar.loops import left_recursive
from playground.constraints.grammar.reader import Mistake, Reader
from playground.constraints.regex.problems import Edit, Problem, replacing
from playground.constraints.rules.rules import Rules
from playground.errors import Span
from playground.limits import Limits

_NAME = re.compile(r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*")
_DEFINITION = re.compile(rf"({_NAME.pattern})\s*::=")
# llama.cpp lets a string run over several lines. One that runs into the next rule was left open.
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*+"|"(?:\\.|(?!::=)[^"\\])*+"(?=[\s)|*+?{]|\Z)')
_SINGLE_QUOTED = re.compile(r"'((?:\\.|[^'\\\n])*+)'")
_CLASS = re.compile(r"\[(\^?)((?:\\.|[^\]\\\n])*+)\]")
_CHARACTER = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\r\n|.", re.DOTALL)
_ESCAPES = dict(zip("abefnrtv0", "\a\b\x1b\f\n\r\t\v\0", strict=True))
_SHORTHANDS = {r"\d": "0-9", r"\s": r" \t\n\r", r"\w": "A-Za-z0-9_"}
_BARE_SHORTHAND = re.compile(r"\\[dswDSW]")
_UNSUPPORTED = {
    re.compile(r"!?<[^<>\n]*>"): (
        "a token, or a name in BNF's angle brackets",
        "Write text in quotes, and a name bare.",
    ),
    re.compile(r"\(="): ("XGrammar's lookahead", "It only speeds XGrammar up, so leave it out."),
    re.compile(r"TagDispatch(?=\s*\()"): ("XGrammar's macro for structural tags", ""),
}


class GbnfReader(Reader):
    start, defines, counted = "root", " ::=", "{{{},{}}}"
    filler = re.compile(r"(?:\s+|#[^\n]*)*+")
    unsupported = _UNSUPPORTED
    heading = _DEFINITION

    def __init__(self, text: str, limits: Limits) -> None:
        super().__init__(text, limits)
        self.leading_bars: list[Span] = []  # before a first alternative on a line of its own

    def statement(self) -> None:
        if not (found := self.take(_DEFINITION)):
            self.refuse_unsupported()
            raise self.not_a_rule()
        if self.peek() == "|" and "\n" in self.text[found.end() : self.position]:
            self.leading_bars.append((self.position, self.position + 1))
        self.rule(found[1], found.span(1))

    def item(self) -> Expression:
        self.refuse_unsupported()
        if (mark := self.peek()) == "(":
            return self.group(")")
        if found := self.take(_NAME):
            return self.call(found)
        if found := self.take(_STRING):
            text = "".join(self._characters(found.start() + 1, found.end() - 1, in_class=False)[0])
            return literal_box(_whole(text, found))
        if found := self.take(_CLASS):
            return self._class(found)
        if found := self.take(_BARE_SHORTHAND):
            listed = f"[{'^' * found[0][1].isupper()}{_SHORTHANDS[found[0].lower()]}]"
            message, edit = (
                f"`{found[0]}` means nothing in GBNF. List the characters.",
                replacing(found.span(), listed, f"Write {listed}"),
            )
            self.problems.append(Problem("error", message, found.span(), edit))
            return ANY
        if mark == ".":
            self.position += 1
            return Chars(ANY.chars, "any")
        if found := self.take(_SINGLE_QUOTED):
            quoted = '"' + re.sub(r'(\\.)|"', lambda part: part[1] or r"\"", found[1]) + '"'
            edit = replacing(found.span(), quoted, "Use double quotes")
            self.problems.append(Problem("error", "GBNF puts text in double quotes.", found.span(), edit))
            return ANY
        raise (
            self.unclosed("string", '"')
            if mark == '"'
            else self.unclosed("class", "]")
            if mark == "["
            else self.unexpected()
        )

    def _class(self, found: re.Match[str]) -> Expression:
        characters, typed = self._characters(*found.span(2), in_class=True)
        ranges, index = [], 0
        while index < len(characters):
            is_range = index + 2 < len(characters) and typed[index + 1][0] == "-"
            low, high = ord(characters[index]), ord(characters[index + 2 * is_range])
            if low > high:
                span = (typed[index].start(), typed[index + 2].end())
                raise Mistake("This range runs backwards. For a plain dash, put it last in the class.", span)
            ranges.append((low, high))
            index += 3 if is_range else 1
        chars = charsets.complement(charsets.from_ranges(ranges)) if found[1] else charsets.from_ranges(ranges)
        if not chars:
            raise Mistake("This class holds no character, so nothing can match it.", found.span())
        return Chars(chars, found[0])

    def _characters(self, start: int, end: int, in_class: bool) -> tuple[list[str], list[re.Match[str]]]:
        typed = list(_CHARACTER.finditer(self.text, start, end))
        return [self._character(found, in_class) for found in typed], typed

    def _character(self, found: re.Match[str], in_class: bool) -> str:
        if not found[0].startswith("\\"):
            return found[0][-1]
        if len(found[0]) > 2 and int(found[0][2:], 16) <= sys.maxunicode:
            return chr(int(found[0][2:], 16))
        if len(found[0]) == 2 and (found[0][1] in _ESCAPES or not found[0][1].isalnum()):
            return _ESCAPES.get(found[0][1], found[0][1])
        listed = _SHORTHANDS.get(found[0]) if in_class else None
        advice = (
            "List the characters in a class." if found[0].lower() in _SHORTHANDS else r"For a backslash, write `\\`."
        )
        edit = replacing(found.span(), listed, f"Write {listed.strip()}") if listed else None
        self.problems.append(Problem("error", f"`{found[0]}` means nothing in GBNF. {advice}", found.span(), edit))
        return "a"

    def remarks(self, rules: Rules) -> list[Problem]:
        """llama-server answers with free text, and no error, when it can't read a grammar."""
        effect = "so llama-server ignores the whole grammar, and gives no error."
        empty = "Nothing stands before this `|`, so the rule also matches the empty text."
        remarks = [Problem("warning", empty, span, replacing(span, " ", "Remove it")) for span in self.leading_bars]
        if names := [name for name in self.bodies if "_" in name]:
            places = [(span, name) for name in names for span in (self.defined_at[name], *self.used_at[name])]
            edit = Edit("Use hyphens", tuple((span, name.replace("_", "-")) for span, name in places))
            message = f"llama.cpp can't read an underscore in a rule's name, {effect}"
            remarks.append(Problem("hint", message, self.defined_at[names[0]], edit))
        if name := left_recursive(rules):
            message = f"`{name}` can start with itself. llama.cpp refuses such left recursion, {effect}"
            remarks.append(Problem("hint", message, self.defined_at[name]))
        return remarks


def _whole(text: str, found: re.Match[str]) -> str:
    if any("\ud800" <= character <= "\udfff" for character in text):
        message = r"This holds half of a character. Write an emoji as it is, or with eight digits: `\U0001F600`."
        raise Mistake(message, found.span())
    return text
