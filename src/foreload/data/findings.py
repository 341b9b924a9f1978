"""What the reader has to say: notes on what it assumed, and questions it cannot settle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from foreload.errors import InputError


@dataclass
class Findings:
    """Collects open questions while reading goes on, so that one message can list them all."""

    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    suggested: dict[str, object] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def summary(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.notes))

    def ask(self, text: str, **suggested: object) -> None:
        """Record a question. The caller goes on with its best guess, which is never returned."""
        if not (suggested and suggested.keys() <= self.suggested.keys()):
            self.questions.append(text)
            self.suggested = suggested | self.suggested


@contextmanager
def collecting() -> Iterator[Findings]:
    """Findings whose open questions, and any error that ends the work, become one error."""
    findings = Findings()
    kind = InputError
    try:
        yield findings
    except InputError as error:
        if not findings.questions:
            raise
        kind = type(error)
        findings.ask(str(error), **error.suggested)
    if questions := list(dict.fromkeys(findings.questions)):
        heading = [f"{len(questions)} things need settling:"] * (len(questions) > 1)
        raise kind("\n- ".join(heading + questions), findings.suggested)
