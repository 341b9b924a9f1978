"""What the reader has to say: notes on what it assumed, and questions it cannot settle."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from foreload.data.options import WEATHER_OPTIONS, ReadOptions
from foreload.errors import InputError
from foreload.notes import Note, keyword, with_options


@dataclass
class Findings:
    """Collects open questions while reading goes on, so that one message can list them all.

    What is said of particular series lists their names in the field `series`.
    """

    notes: list[Note] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)

    def note(self, code: str, text: str, **fields: Any) -> None:
        self.notes.append(Note(code, text, **fields))

    def summary(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys(self.notes))

    def ask(
        self, code: str, text: str, suggested: Mapping[str, object] | None = None, **fields: Any
    ) -> None:
        """Record a question. The caller goes on with its best guess, which is never returned."""
        self.questions.append(InputError(text, suggested, code=code, **fields))


@contextmanager
def collecting() -> Iterator[Findings]:
    """Findings whose open questions, and any error that ends the work, become one error."""
    findings = Findings()
    try:
        yield findings
    except InputError as error:
        findings.questions.append(error)
    if findings.questions:
        raise _as_one(findings.questions)


@contextmanager
def about_weather(findings: Findings, options: ReadOptions) -> Iterator[Findings]:
    """Findings on the weather file, in which each option is named as it is given for that file."""

    def reworded(text: str) -> str:
        def spell(name: str, value: str | None) -> str:
            if name not in WEATHER_OPTIONS:
                return f"`{name}={value!r}`" if value else keyword(name)
            return (
                "`weather_query`"
                if name == "query"
                else f"`weather_options='{name}={value or '…'}'`"
            )

        return f"Weather: {with_options(text, spell)}"

    def redirected(error: InputError) -> InputError:
        given = (f"{name}={value}" for name, value in error.suggested.items())
        wanted = (*options.weather_options, *given)
        suggested = {"weather_options": wanted} if error.suggested else None
        return type(error)(reworded(str(error)), suggested, code=error.code, **error.fields)

    own = Findings()
    try:
        yield own
    except InputError as error:
        raise redirected(error) from None
    finally:
        findings.notes += [Note(n.code, reworded(n), **n.fields) for n in own.notes]
        findings.questions += map(redirected, own.questions)


def _as_one(questions: list[InputError]) -> InputError:
    """One error for all the questions. No option is asked for twice."""
    asked: dict[str, InputError] = {}
    suggested: dict[str, object] = {}
    for question in questions:
        if "weather_options" in question.suggested:  # Each adds its own to the one option.
            both: Any = (
                suggested.get("weather_options", ()),
                question.suggested["weather_options"],
            )
            suggested["weather_options"] = tuple(dict.fromkeys((*both[0], *both[1])))
            asked[str(question)] = question
        elif not question.suggested or question.suggested.keys() - suggested.keys():
            asked[str(question)], suggested = question, question.suggested | suggested
    if len(asked) == 1:
        return questions[0]
    return type(questions[-1])(
        "\n- ".join([f"{len(asked)} things need settling:", *asked]),
        suggested,
        code="open-questions",
        questions=[question.note.to_dict() for question in asked.values()],
        series=[name for question in questions for name in question.fields.get("series", ())],
    )
