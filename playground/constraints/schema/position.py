"""Follow JSON as it is written, and know where in the document the text has got to."""

import json
from dataclasses import dataclass, replace
from typing import Literal

from playground.constraints.schema.subschemas import pointer_to

_Mode = Literal["value", "key", "in_key", "colon", "in_string", "after"]


@dataclass(frozen=True)
class JsonPosition:
    """A place in a well-formed prefix of a document. `mode` says what is being read, or what comes next."""

    path: tuple[str | int, ...] = ()
    mode: _Mode = "value"
    key: bytes = b""
    escaped: bool = False

    @property
    def pointer(self) -> str:
        return pointer_to("", *(self.path[:-1] if self.mode in ("key", "in_key") else self.path))

    @property
    def in_quotes(self) -> bool:
        return self.mode in ("in_key", "in_string")

    def starts_value(self, byte: int) -> bool:
        return self.mode == "value" and byte not in b" \t\r\n]"

    def after(self, data: bytes) -> "JsonPosition":
        position = self
        for byte in data:
            position = position._step(bytes([byte]))
        return position

    def _step(self, byte: bytes) -> "JsonPosition":
        if self.in_quotes:
            if byte != b'"' or self.escaped:
                key = self.key + byte if self.mode == "in_key" else b""
                return replace(self, key=key, escaped=byte == b"\\" and not self.escaped)
            if self.mode == "in_string":
                return JsonPosition(self.path, "after")
            return JsonPosition((*self.path[:-1], json.loads(b'"' + self.key + b'"')), "colon")
        match byte:
            case b"{":
                return JsonPosition((*self.path, ""), "key")
            case b"[":
                return JsonPosition((*self.path, 0), "value")
            case b"}" | b"]":
                return JsonPosition(self.path[:-1], "after")
            case b'"':
                return JsonPosition(self.path, "in_key" if self.mode == "key" else "in_string")
            case b":":
                return JsonPosition(self.path, "value")
            case b",":
                *parent, last = self.path
                is_array = isinstance(last, int)
                return JsonPosition((*parent, int(last) + 1), "value") if is_array else JsonPosition(self.path, "key")
        return self if byte.isspace() else JsonPosition(self.path, "after")
