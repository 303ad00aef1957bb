"""Read Lark's syntax. What only shapes a parse tree (`?`, `!`, aliases, priorities) is read and set aside."""

import re
from functools import cache
from importlib.resources import files

from playground.constraints import charsets
from playground.constraints.expression import ANY, Box, Chars, Expression, literal_box, optional, sequence
from playground.constraints.grammar.reader import Mistake, Reader
from playground.constraints.grammar.terminals import Terminals, is_terminal
from playground.constraints.regex.parser import parse
from playground.constraints.regex.problems import Edit, Problem, replacing
from playground.constraints.rules.rules import Rules
from playground.limits import Limits

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(?:-[A-Za-z0-9_]+)*")
_DEFINITION = re.compile(rf"[?!]{{0,2}}({_NAME.pattern})(\{{[^{{}}\n]*\}}|\[[^\n]*\])?(?:\.-?[0-9]+)?[ \t]*:")
_DIRECTIVE = re.compile(r"%(?!json|regex|lark|if)\w*")
_IMPORT = re.compile(r"([\w.]+?)(?:\.(\w+)(?![\w.])(?:[ \t]*->[ \t]*(\w+))?|[ \t]*\(([\w\s,]*)\))")
_STRING = re.compile(r"""("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')(i(?!\w))?""")
_ESCAPE = re.compile(
    r"""\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|([nrtf\\"']))"""
)
_REGEX = re.compile(r"/((?:\\.|[^/\\\n])++)/([imslux]*)|/((?:\\.|[^/\\])++)/([imslu]*x[imslu]*)", re.DOTALL)
_ALIAS = re.compile(r"->[ \t]*\w+")
_RANGE = re.compile(r"\.\.")
_NO_OPTIONS = re.compile(r"\{\s*\}")
_BARE_CLASS = re.compile(r"\[(?:\^|\\|\w-\w(?:\w-\w|[_ -])*\]|[0-9])(?:(?<=\])|(?:\\.|[^\]\\\n])*\])")
_UNSUPPORTED = {
    re.compile(r"%json"): ("llguidance's inline schema", "Give the schema as a JSON schema constraint."),
    re.compile(r"%\w+"): ("an extension of llguidance's", ""),
    re.compile(r"<[^<>\s]*>|@\w+"): ("llguidance's name for a special token or another grammar", ""),
    re.compile(r"&|~(?!\s*[0-9])"): ("llguidance's operator on terminals", ""),
    re.compile(r"\w+\{(?!\s*[0-9,])[^{}\n]*\}"): ("a template", "Write the rule out for each use."),
    re.compile(r"\w+::\S*"): ("llguidance's parametric rule", ""),
}
# Outlines adds this one to Lark's common terminals.
_OUTLINES_COMMON = '\nUNESCAPED_STRING: /"[^"]*"/'


class LarkReader(Reader):
    start, defines, counted = "start", ":", "~{}..{}"
    filler = re.compile(r"(?:\s+|(?://|#)[^\n]*|\\[ \t\r]*\n)*+")
    unsupported = _UNSUPPORTED
    heading = re.compile(f"{_DEFINITION.pattern}(?!:)|{_DIRECTIVE.pattern}")

    def __init__(self, text: str, limits: Limits) -> None:
        super().__init__(text, limits)
        self.terminals = Terminals(self)

    def statement(self) -> None:
        if found := self.take(_DIRECTIVE):
            return self._directive(found)
        if not self.is_at_heading() or not (found := self.take(_DEFINITION)):
            self.refuse_unsupported()
            raise self.not_a_rule()
        if found[2]:
            self.define(found[1], found.span(1))
            raise self.refused("a template" if found[2][0] == "{" else "a rule with llguidance's attributes", found)
        return self.rule(found[1], found.span(1))

    def _directive(self, found: re.Match[str]) -> None:
        if found[0] == "%ignore":
            self.terminals.ignored.append((self.alternatives(), found.span()))
        elif found[0] == "%import":
            self._import(found)
        elif not (found[0] == "%llguidance" and self.take(_NO_OPTIONS)):
            raise self.refused("a directive", found, "Only `%import common` and `%ignore` are.")

    def _import(self, directive: re.Match[str]) -> None:
        """Names are looked up in the lark package's own file. None ever becomes a path."""
        if not (found := self.take(_IMPORT)):
            raise Mistake("An import is written `%import common.INT`.", directive.span())
        common = _common()
        names = {found[3] or found[2]: found[2]} if found[2] else {name: name for name in re.findall(r"\w+", found[4])}
        for name, original in names.items():
            self.define(name, found.span())
            if found[1] == "common" and original in common.bodies:
                self.bodies[name] = common.terminals.inlined(common.bodies[original])
        self.spared |= names.keys()
        if found[1] != "common":
            raise self.refused("an import from a file", found, "Paste its rules in. Only `common` can be imported.")
        if missing := [name for name in names.values() if name not in common.bodies]:
            listed = ", ".join(name for name in common.bodies if name[0] != "_")
            raise Mistake(f"`common` has no `{missing[0]}`. It has {listed}.", found.span())

    def item(self) -> Expression:
        self.refuse_unsupported()
        if self.take(_ALIAS):
            return sequence()
        if found := self.take(_BARE_CLASS):
            edit = replacing(found.span(), "/" + found[0].replace("/", r"\/") + "/", "Put it between slashes")
            message = "In Lark, square brackets mark an optional part. A class of characters goes between slashes."
            self.problems.append(Problem("error", message, found.span(), edit))
            return ANY
        if (mark := self.peek()) in "([":
            return self.group(")") if mark == "(" else optional(self.group("]"))
        if found := self.take(_NAME):
            return self.call(found)
        if found := self.take(_STRING):
            return self._range(found) if self.take(_RANGE) else self._string(found)
        if found := self.take(_REGEX):
            return self._regex(found)
        raise self.unclosed("regex" if mark == "/" else "string", mark) if mark in "\"'/" else self.unexpected()

    def _string(self, found: re.Match[str]) -> Expression:
        if not (text := _unescaped(found)) or not found[2]:
            return literal_box(text)
        return Box(sequence(*(Chars(charsets.matched_by(re.escape(c), re.IGNORECASE)) for c in text)), found[0])

    def _range(self, first: re.Match[str]) -> Expression:
        last = self.take(_STRING)
        low, high, span = _unescaped(first), _unescaped(last) if last else "", (first.start(), self.position)
        if len(low) != 1 or len(high) != 1 or low > high:
            raise Mistake('A range runs from one character up to a later one, as in `"a".."z"`.', span)
        return Chars(charsets.from_ranges([(ord(low), ord(high))]))

    def _regex(self, found: re.Match[str]) -> Expression:
        letters = "".join(sorted(set(found[2] or found[4] or "") - {"l"}))
        flags = f"(?{letters})" if letters else ""
        parsed, shift = parse(flags + (found[1] or found[3]), self.limits), found.start() + 1 - len(flags)
        for error in parsed.errors:
            self.problems.append(error.shifted(shift))
        self.spans[box := Box(parsed.expression, found[0])] = found.span()
        return box

    def rules(self) -> Rules:
        return self.terminals.applied_to(super().rules())

    def remedy_for(self, undefined: str) -> tuple[str, Edit] | None:
        if not is_terminal(undefined) or undefined not in _common().bodies:
            return None
        end, line = len(self.text.rstrip()), f"%import common.{undefined}"
        return "Lark's `common` has it.", replacing((end, end), f"\n{line}", f"Add {line}")

    def remarks(self, rules: Rules) -> list[Problem]:
        return list(self.terminals.ignored_space())


def _unescaped(string: re.Match[str]) -> str:
    """Before any other character, a backslash stands for itself."""

    def character(found: re.Match[str]) -> str:
        if found[4]:
            return {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}.get(found[4], found[4])
        if 0xD800 <= (point := int(found[0][2:], 16)) <= 0xDFFF:
            raise Mistake(
                r"This holds half of a character. Write an emoji as it is, or as `\U0001F600`.", string.span()
            )
        return chr(point)

    return _ESCAPE.sub(character, string[1][1:-1])


@cache
def _common() -> LarkReader:
    reader = LarkReader(files("lark").joinpath("grammars/common.lark").read_text("utf-8") + _OUTLINES_COMMON, Limits())
    reader.read()
    return reader
