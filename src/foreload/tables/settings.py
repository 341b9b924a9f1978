"""The choices that `learn` takes. The library and the command line share them."""

from dataclasses import dataclass

from foreload.errors import InputError
from foreload.options import check_choices, option


@dataclass(frozen=True)
class Budget:
    """How much `learn` computes. It counts fits and rows, so results do not depend on the clock."""

    folds: int
    recipes: int  # Tried by each preprocessing search.
    race_rows: int  # The race runs on a sample of a larger table.
    row_factor: float  # Multiplies each family's own limit on training rows.


BUDGETS = {
    "fast": Budget(folds=3, recipes=6, race_rows=3_000, row_factor=0.5),
    "standard": Budget(folds=5, recipes=16, race_rows=10_000, row_factor=1),
    "thorough": Budget(folds=10, recipes=48, race_rows=50_000, row_factor=4),
}
NUMBER_METRICS = {"mae": "MAE", "rmse": "RMSE", "r2": "R²", "adjusted_r2": "Adjusted R²"}
CLASS_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f_score": "F-score",
    "roc_auc": "ROC AUC",
}
METRICS = NUMBER_METRICS | CLASS_METRICS


@dataclass(frozen=True)
class LearnSettings:
    """Every value is plain JSON."""

    task: str | None = option(
        "What to predict. Default: told from the target's values.",
        choices=("regression", "classification"),
    )
    categorical: tuple[str, ...] = option("A column of numbers that are codes, not amounts.", ())
    keep: tuple[str, ...] = option("A column to use although it looks like an identifier.", ())
    models: tuple[str, ...] = option("The families to race, such as game,linear. Default: all.", ())
    metric: str | None = option(
        "What picks the winner. Default: rmse; accuracy; f_score if one class dominates.",
        choices=tuple(name for name in METRICS if name != "adjusted_r2"),
    )
    effort: str = option("How much to compute.", "standard", choices=tuple(BUDGETS))
    descent: str = option(
        "Rows in each step of the gradient-descent model.",
        "mini-batch",
        choices=("batch", "mini-batch", "stochastic"),
    )
    least_squares: str = option(
        "For the coefficient table: wls if the errors' spread varies, gls if they run in streaks.",
        "ols",
        choices=("ols", "wls", "gls"),
    )
    seed: int = option("The same table and seed give the same result.", 0)

    def __post_init__(self) -> None:
        for name in ("categorical", "keep", "models"):
            given = getattr(self, name) or ()
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        named = (name.strip().lower() for names in self.models for name in names.split(","))
        object.__setattr__(self, "models", tuple(dict.fromkeys(filter(None, named))))
        check_choices(self)
        if not 0 <= self.seed < 2**31:
            raise InputError(f"`seed` is a whole number from 0 to {2**31 - 1}, not {self.seed}.")

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.effort]
