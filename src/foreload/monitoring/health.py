"""What monitoring found, for a model of either kind."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Finding:
    """One sentence on a series, or on a table's column. One that is no `alarm` is only a note."""

    subject: str
    check: str
    message: str
    alarm: bool = True

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


@dataclass(frozen=True, eq=False)
class Health:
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
            "alarms": [asdict(finding) for finding in self.alarms],
            "notes": [asdict(finding) for finding in self.notes],
            "rows": json.loads(self.table.to_json(orient="records", double_precision=15)),
        }
