"""What monitoring found, for a model of either kind."""

import json
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from foreload.notes import Note, Severity
from foreload.wording import Displayed, counted


class Finding(Note):
    """An alarm or a note on a `subject`: a series, or a table's column.

    Its code is the name of the `check`, and its text the subject and then the `message`.
    """

    subject: str
    check: str
    message: str
    alarm: bool

    def __new__(
        cls, subject: str, check: str, message: str, alarm: bool = True, **fields: Any
    ) -> Self:
        severity: Severity = "alarm" if alarm else "note"
        self = super().__new__(cls, check, f"{subject}: {message}", severity, **fields)
        self.subject, self.check, self.message, self.alarm = subject, check, message, bool(alarm)
        return self

    def __getnewargs__(self) -> tuple[str, str, str]:  # type: ignore[override]
        return self.subject, self.check, self.message

    def to_dict(self) -> dict[str, Any]:
        names = "subject", "check", "message", "alarm", "code", "severity", "fields"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False, repr=False)
class Health(Displayed):
    """`table` has a row for each series or column, with `name` first and those in alarm on top."""

    kind: str
    table: pd.DataFrame
    findings: list[Finding]

    @classmethod
    def of(cls, kind: str, rows: pd.DataFrame, findings: list[Finding]) -> "Health":
        """Adds the column `status`: "ok", or the checks that raised an alarm."""
        raised: dict[str, dict[str, None]] = {}
        for finding in findings:
            if finding.alarm:
                raised.setdefault(finding.subject, {})[finding.check] = None
        status = [", ".join(raised.get(name, ["ok"])) for name in rows["name"]]
        rows = rows.assign(status=status).sort_values(
            "status", key=lambda column: column == "ok", kind="stable", ignore_index=True
        )
        return cls(kind, rows, findings)

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm]

    @property
    def notes(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.alarm]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. A figure that cannot be given is None."""
        return {
            "kind": self.kind,
            "alarm": bool(self.alarms),
            "alarms": [finding.to_dict() for finding in self.alarms],
            "notes": [finding.to_dict() for finding in self.notes],
            "rows": json.loads(self.table.to_json(orient="records", double_precision=15)),
        }

    def _overview(self) -> tuple[str, pd.DataFrame]:
        alarms, notes = counted(len(self.alarms), "alarm"), counted(len(self.notes), "note")
        return f"{alarms}, {notes}", self.table
