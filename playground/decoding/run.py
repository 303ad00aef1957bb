"""The state of one run: its writer, the rounds it has closed, and the `Trace` they add up to."""

import copy
import secrets
from dataclasses import asdict, replace
from typing import Any, Literal

from playground.constraints.constraint import Constraint
from playground.constraints.isolation import WorkerLost
from playground.constraints.schema.document import parse_json
from playground.decoding.budget import Finisher, room_in_context
from playground.decoding.choices import score_spellings
from playground.decoding.json_fields import ScoredField, with_distributions
from playground.decoding.menu import Cursor
from playground.decoding.prompt import as_messages, check_model, render_prompt
from playground.decoding.settings import Settings
from playground.decoding.writer import Script, Writer
from playground.errors import PlaygroundError
from playground.models.protocol import Context, Model
from playground.results.scores import Scores
from playground.results.trace import ConstraintRecord, FinishReason, Round, Step, Trace


class Run:
    def __init__(
        self, model: Model, settings: Settings, script: Script | None = None, context: Context | None = None
    ) -> None:
        check_model(model)
        if settings.temperature and settings.seed is None:
            settings = replace(settings, seed=secrets.randbelow(10**9))
        if not isinstance(settings.prompt, str):
            settings = replace(settings, prompt=as_messages(settings.prompt))
        self.model, self.settings = model, settings
        vocabulary, thinking = model.vocabulary, settings.thinking
        prompt = render_prompt(model.tokenizer, settings.prompt, settings.chat, settings.prefix, thinking is not None)
        self.writer = Writer(model, prompt, settings, script or Script(), context or model.context())
        self.injection = (
            vocabulary.spell(settings.continuation.text.encode()) if settings.continuation and settings.tries else []
        )
        self.answer_prefix = vocabulary.spell(thinking.answer_prefix.encode()) if thinking else []
        marker = thinking.end if thinking and thinking.end else ""
        self.special_marker = next((token for token, name in vocabulary.specials.items() if name == marker), None)
        self.marker = vocabulary.spell(marker.encode()) if self.special_marker is None else [self.special_marker]
        taken = len(self.writer.tape.tokens) + len(self.answer_prefix) + len(self.marker)
        self.room = room_in_context(settings, taken, model.context_length)
        self.finisher = (
            Finisher(settings, vocabulary, len(self.injection), self.room.answer) if settings.finish_in_budget else None
        )
        self.constraints = list(
            dict.fromkeys(c for n in (0, min(1, settings.tries)) if (c := settings.constraint_of(n)))
        )
        self.rounds: list[Round] = []
        self.round_kind: Literal["answer", "thinking"] = "thinking" if thinking else "answer"
        self.fields: list[ScoredField] = []
        self.notes: list[str] = []
        self.value: Any = None
        self.finish_reason: FinishReason = "cancelled"

    def cursor(self, constraint: Constraint | None) -> Cursor:
        return Cursor.start(
            constraint, self.constraints.index(constraint) if constraint else None, self.model.vocabulary
        )

    def close_round(self, cursor: Cursor, finished: bool, text: str | None = None, probe: bool = True) -> None:
        """Judge the round's text and take the probe. `text` stands in for the steps' when a marker must be left out."""
        written = _own_text(self.writer.steps, self.writer.round)
        text = written if text is None else text
        valid = finished and (cursor.constraint is None or self._is_valid(cursor.constraint, text))
        scores = self._probe(len(written) - len(text)) if probe else None
        self.rounds.append(Round(text, scores, valid, self.round_kind))
        self.value = None
        if finished and cursor.position is not None:
            try:
                self.value = with_distributions(parse_json(text), self.fields)
            except (ValueError, OverflowError, RecursionError):  # a number too large, or nesting too deep
                self.notes.append("Python can't read this JSON, so the run has no value.")

    def _is_valid(self, constraint: Constraint, text: str) -> bool:
        try:
            violation = constraint.violation(text)
        except WorkerLost as lost:
            self.notes.append(f"The independent check {lost}, so the verdict is the engine's own.")
            return True
        if violation:
            where = f" at {violation.where}" if violation.where else ""
            rule = f"The output breaks `{violation.keyword}`{where}: " if violation.keyword else ""
            self.notes.append(f"{rule}{violation.message}.")
        return violation is None

    def _probe(self, left_out: int) -> Scores | None:
        continuation = self.settings.continuation
        if continuation is None or continuation.probe is None:
            return None
        so_far = self.writer.transcript()
        prompt = replace(so_far, text=so_far.text[: len(so_far.text) - left_out] + continuation.probe_prefix)
        try:
            return score_spellings(self.model, self.writer.tape.context.fork(), prompt, continuation.probe, "boundary")
        except PlaygroundError as error:
            self.notes.append(f"Round {len(self.rounds) + 1} has no probe. {error}")
            return None

    def trace(self, step_count: int, seconds: float) -> Trace:
        steps, rounds = self.writer.steps[:step_count], list(self.rounds)
        if len(rounds) <= self.writer.round:
            rounds.append(Round(_own_text(steps, self.writer.round), kind=self.round_kind))
        notes, is_complete = list(self.notes), self.finish_reason == "complete"
        if self.finish_reason == "max_tokens" and self.room.is_short:
            notes.append(
                f"The model's context of {self.model.context_length:,} tokens left room for only {self.room.answer:,}."
            )
        return Trace(
            text="".join(step.text for step in steps),
            value=self.value if is_complete else None,
            finish_reason=self.finish_reason,
            valid=is_complete and all(round_.valid for round_ in rounds if round_.kind == "answer"),
            steps=tuple(steps),
            rounds=tuple(rounds),
            choices={field.pointer: field.scores for field in self.fields},
            prompt=self.writer.prompt.text,
            model=asdict(self.model.info),
            settings=copy.deepcopy(self.settings.to_dict()),
            constraints=tuple(map(ConstraintRecord.of, self.constraints)),
            notes=tuple(notes),
            seconds=seconds,
        )


def _own_text(steps: list[Step], round_: int) -> str:
    return "".join(s.text for s in steps if s.round == round_ and s.cause not in ("continuation", "answer_prefix"))
