"""Fail if a day-ahead task's loss is 2% above the one recorded in `docs/benchmarks/accuracy.md`.

FORELOAD_DATA=... python benchmarks/accuracy_guard.py
"""

import re
import sys
from pathlib import Path

from accuracy import replay

RECORD = Path(__file__).parents[1] / "docs" / "benchmarks" / "accuracy.md"
# A long and steady history; a sudden change under real weather forecasts; short, noisy net loads.
TASKS = ("spain", "postcovid", "substations")
ALLOWED_RISE = 0.02


def recorded_losses() -> dict[str, float]:
    """The fourth cell of each row of the day-ahead table."""
    row = r"^\| `(\w+)` \|[^|]+\|[^|]+\| ([\d.]+) \|"
    day_ahead = RECORD.read_text(encoding="utf-8").split("\n## ")[1]
    return {task: float(loss) for task, loss in re.findall(row, day_ahead, re.MULTILINE)}


def main() -> None:
    recorded, worse = recorded_losses(), []
    for task in TASKS:
        loss = replay(task, "standard")["pinball"]
        rise = loss / recorded[task] - 1
        print(f"{task}: {loss:.4f} against {recorded[task]} ({rise:+.2%})", flush=True)
        if not rise <= ALLOWED_RISE:  # A loss that is no number fails too.
            worse.append(task)
    if worse:
        sys.exit(f"Over {ALLOWED_RISE:.0%} above the recorded loss: {', '.join(worse)}.")


if __name__ == "__main__":
    main()
