"""Names, schemas and a scripted model that several test files use."""

import json
import socket
from pathlib import Path

import numpy as np

from playground.models.protocol import ModelInfo, walk_tree
from playground.models.vocabulary import Vocabulary

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
END = "<end>"
RECURSIVE = r"\{(?:[^{}\n\r]|(?R))*\}"

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 20},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "is_student": {"type": "boolean"},
    },
    "required": ["name", "age", "is_student"],
}
STUDENT = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "choice_probs", "enum": ["8", "9", "10", "11"]},
        "age2": {"type": "number"},
        "is_student": {"type": "boolean"},
        "is_student2": {"type": "choice_probs", "enum": ["true", "false"]},
        "courses": {"type": "array", "items": {"type": "string"}},
    },
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def read_cases(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").split("\n") if line]


class Scripted:
    """A model whose logits the test controls.

    `prefer(text)` gets all the text so far and returns pieces, best first. Its tokens are the single bytes, less
    `missing`, then `words`, then the special tokens, of which END is the end token.
    """

    has_chat_template = False
    can_rewind = True
    info = ModelInfo("scripted", None, 0, "float32", "cpu")

    def __init__(self, prefer=lambda text: [], words=(), specials=(), missing=b"", context_length=4096):
        texts = [bytes([b]) for b in range(256) if b not in missing]
        texts += [word if isinstance(word, bytes) else word.encode() for word in words]
        names = dict(enumerate([END, *specials], start=len(texts)))
        self.ids = {data: token for token, data in enumerate(texts)} | {n.encode(): t for t, n in names.items()}
        self.vocabulary = Vocabulary((*texts, *[b""] * len(names)), (len(texts),), names, self.encode)
        self.prefer, self.context_length = prefer, context_length
        self.tokenizer, self.start_tokens, self.passes = self, [], 0

    def id(self, piece):
        return self.ids[piece if isinstance(piece, bytes) else piece.encode()]

    def encode(self, text):
        data, tokens = text.encode(), []
        while data:
            length = next((n for n in range(min(len(data), 16), 0, -1) if data[:n] in self.ids), 0)
            tokens += [self.ids[data[:length]]] if length else []
            data = data[length or 1 :]
        return tokens

    def context(self, private=False):
        return self

    fork = context

    def share(self):
        pass

    def logits(self, tokens, last=1):
        self.passes += 1
        rows = np.zeros((last, len(self.vocabulary)), dtype=np.float32)
        for row, end in zip(rows, range(len(tokens) - last + 1, len(tokens) + 1), strict=True):
            data = b"".join(self.vocabulary.tokens[t] or self.vocabulary.specials[t].encode() for t in tokens[:end])
            for rank, piece in enumerate(self.prefer(data.decode(errors="ignore"))):
                row[self.id(piece)] = 20 - rank
        return rows

    def tree_logits(self, before, tree, nodes):
        return walk_tree(self, before, tree, nodes)


def saying(pieces, then=(), **options):
    """A model that writes these pieces, again after each ">" or "!", and then wants its end token."""

    def prefer(text):
        written = text.replace("!", ">").rpartition(">")[2]
        for count, piece in enumerate(pieces):
            if written == "".join(pieces[:count]):
                return [piece, *then]
        return [END, *then]

    return Scripted(prefer, [piece for piece in pieces if len(piece) > 1], **options)
