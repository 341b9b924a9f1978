"""A fitted ensemble as equations in the user's own names and units."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import pandas as pd
import sympy
from sympy import Dummy, Expr, Symbol

from foreload.errors import InputError, LimitError
from foreload.learners.ensemble import LEAST_SCORE, Ensemble
from foreload.learners.formulas import Step, clip, graph_steps, weighted_sum
from foreload.learners.printers import (
    EquationPrinter,
    JavaScriptPrinter,
    PythonPrinter,
    SpreadsheetPrinter,
    TextPrinter,
    column_letters,
    latex_text,
)

# Excel's limits on one formula.
MAX_FORMULA_LENGTH, MAX_LET_NAMES = 8192, 126
MAX_EXPANDED_TERMS = 1000
_OUR_NAMES = re.compile(r"[zus]\d\w*|clip|min|max|exp|sin|tanh")


@dataclass(frozen=True)
class Equations:
    """Assignments, each using only the inputs and those before it.

    z are scaled inputs, u are units and s are class scores; clip(x, low, high) holds x within a
    range. `results` are the last steps: the prediction, or each class's probability.
    """

    inputs: dict[Symbol, str]  # those that the model uses, with their names
    columns: list[int]  # their positions in the table
    steps: list[Step]
    results: dict[Symbol, str]
    members: list[list[Expr]]  # each one's prediction, or its score for each class
    units: Mapping[str, str]
    classes: list[Any] | None

    def __str__(self) -> str:
        return self.text()

    def clipped(self, low: float, high: float) -> Self:
        """A regressor's equations with the prediction held within a range."""
        *steps, (name, value) = self.steps
        return replace(self, steps=[*steps, (name, clip(value, low, high))])

    def floored(self, floors: Sequence[float]) -> Self:
        """With each input held at or above the floor of its column in the table."""
        steps = list(self.steps)
        for at, column in enumerate(self.columns):  # The first steps scale the inputs.
            name, value = steps[at]
            (held,) = value.atoms(clip)
            symbol, low, high = held.args
            if floors[column] > low:
                with sympy.evaluate(False):
                    steps[at] = name, value.xreplace({held: clip(symbol, floors[column], high)})
        return replace(self, steps=steps)

    def text(self, digits: int = 6) -> str:
        """One assignment a line. A name that is not a plain word stands in quotes."""
        names = {symbol: _word(name) for symbol, name in self._names.items()}
        write = TextPrinter(names, digits).doprint
        legend = [f"# {_word(name)} in {unit}" for name, unit in self._legend()]
        return "\n".join(legend + [f"{write(name)} = {write(value)}" for name, value in self.steps])

    def latex(self, digits: int = 6) -> str:
        """An `aligned` environment, for amsmath."""
        write = EquationPrinter(self._names, digits).doprint
        lines = [f"{write(name)} &= {write(value)}" for name, value in self.steps]
        lines += [f"&{latex_text(f'{name} in {unit}')}" for name, unit in self._legend()]
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def python(self) -> str:
        """Source of `predict(row)`, which takes a mapping by name and needs only `math`.

        It returns the prediction, or a dictionary of each class's probability.
        """
        printer = PythonPrinter({s: f"row[{name!r}]" for s, name in self.inputs.items()})
        lines = [f"# {name!r} in {unit!r}" for name, unit in self._legend()]
        lines += printer.lines(self.steps)
        results = list(map(printer.doprint, self.results))
        if self.classes is not None:
            pairs = zip(self.classes, results, strict=True)
            results = ["{" + ", ".join(f"{label!r}: {name}" for label, name in pairs) + "}"]
        return (
            "from math import dist, exp, sin, tanh\n\n\n"
            "def clip(value, low, high):\n    return min(max(value, low), high)\n\n\n"
            "def predict(row):\n"
        ) + "".join(f"    {line}\n" for line in [*lines, f"return {results[0]}"])

    def javascript(self, members: bool = False) -> str:
        """A function expression from all the table's columns, as an array, to that of results.

        With `members` it returns several arrays: the results, then each of the `members`.
        """
        names = {s: f"x[{column}]" for s, column in zip(self.inputs, self.columns, strict=True)}
        printer = JavaScriptPrinter(names)
        results = list(self.results)
        return "\n".join(
            [
                "(x) => {",
                "const {exp, hypot, max, min, pow, sin, tanh} = Math;",
                "const clip = (value, low, high) => min(max(value, low), high);",
                "const dist = (p, q) => hypot(...p.map((value, at) => value - q[at]));",
                *printer.lines(self.steps),
                f"return {printer.doprint([results, *self.members] if members else results)};",
                "}",
            ]
        )

    def spreadsheet(self) -> pd.DataFrame:
        """A header and one row to paste at A1 and fill down: blanks for inputs, then formulas."""
        symbols = [*self.inputs, *(name for name, _ in self.steps)]
        cells = {symbol: f"{column_letters(at)}2" for at, symbol in enumerate(symbols)}
        write = SpreadsheetPrinter(cells).doprint
        names = [self._names.get(symbol, symbol.name) for symbol in symbols]
        # The apostrophe keeps a name such as "=cmd" or "-5 °C" from being read as a formula.
        header = [re.sub(r"^(?=[\s=+\-@])", "'", name) for name in names]
        row = [""] * len(self.inputs) + [f"={write(value)}" for _, value in self.steps]
        return pd.DataFrame([row], columns=header)

    def cell_formula(self, row: int = 2, result: int = -1) -> str:
        """One LET formula for a result, with the table's columns in A, B, … of `row`."""
        names = {name: f"_{name.name}" for name, _ in self.steps}  # plain z1 is a cell
        cells = zip(self.inputs, self.columns, strict=True)
        write = SpreadsheetPrinter(
            names | {s: f"{column_letters(c)}{row}" for s, c in cells}
        ).doprint
        steps = ", ".join(f"{write(name)}, {write(value)}" for name, value in self.steps)
        formula = f"=LET({steps}, {write(list(self.results)[result])})"
        if len(formula) > MAX_FORMULA_LENGTH or len(self.steps) > MAX_LET_NAMES:
            raise LimitError(
                "The model is too large for one cell. Use spreadsheet(), or export one member."
            )
        return formula

    def expanded(self) -> Expr:
        """A polynomial regressor as one SymPy polynomial of the inputs, without clipping."""
        known: dict[Symbol, Expr] = {s: Symbol(name) for s, name in self.inputs.items()}
        lengths: dict[Symbol, int] = {}
        for name, value in self.steps:
            value = value.replace(clip, lambda inner, low, high: inner)
            if self.classes is not None or not value.is_polynomial():
                raise InputError("Only a polynomial regressor can be expanded. Use text().")
            most_terms = sum(
                prod(lengths.get(base, 1) ** power for base, power in term.as_powers_dict().items())
                for term in sympy.Add.make_args(value)
            )
            if most_terms > MAX_EXPANDED_TERMS:
                raise LimitError("Expanded, the model has too many terms to read. Use text().")
            known[name] = sympy.expand(value.xreplace(known))
            lengths[name] = len(sympy.Add.make_args(known[name]))
        return known[name]

    @property
    def _names(self) -> dict[Symbol, str]:
        return self.inputs | self.results

    def _legend(self) -> list[tuple[str, str]]:
        named = (name for name in self._names.values() if name in self.units)
        return [(name, " ".join(self.units[name].split())) for name in named]


def derive(
    ensemble: Ensemble, names: Sequence[str], target: str, classes: Any, units: Mapping[str, str]
) -> Equations:
    """The equations of a regressor, or of a classifier if `classes` is an array of labels."""
    columns = sorted({c for member in ensemble.graphs for graph in member for c in graph.columns})
    inputs = {Dummy(f"x{column}"): str(names[column]) for column in columns}
    scaled = {column: Symbol(f"z{column + 1}") for column in columns}
    scaling, (low, high), steps = ensemble.inputs, ensemble.inputs.limits, []
    for column, symbol in zip(columns, inputs, strict=True):
        centred = clip(symbol, low[column], high[column]) - scaling.centre[column]
        steps.append(
            (scaled[column], sympy.Mul(1 / scaling.scale[column], centred, evaluate=False))
        )

    members: list[list[Expr]] = [[] for _ in ensemble.graphs]
    means, several = [], len(ensemble.graphs) * len(ensemble.graphs[0]) > 1
    for output, graphs in enumerate(zip(*ensemble.graphs, strict=True)):
        pairs = zip(members, graphs, strict=True)
        for number, (member, graph) in enumerate(pairs, start=output * len(graphs) + 1):
            features = [scaled[column] for column in graph.columns]
            steps += graph_steps(graph, features, f"u{number}_" if several else "u")
            member.append(steps[-1][0])
        means.append(weighted_sum(ensemble.weights.tolist(), (own[-1] for own in members)))

    if classes is None:
        labels, values = [target], [ensemble.centre + ensemble.scale * means[0]]
        members = [[ensemble.centre + ensemble.scale * own[0]] for own in members]
    else:
        classes = classes.tolist()
        if len(classes) == 2:
            means, *members = ([1 - own[0], *own] for own in (means, *members))
        scores = sympy.symbols(f"s1:{len(classes) + 1}")
        steps += [(score, mean + LEAST_SCORE) for score, mean in zip(scores, means, strict=True)]
        labels, values = [f"P({label})" for label in classes], [s / sum(scores) for s in scores]
    results = {Symbol(f"y{number}"): label for number, label in enumerate(labels, start=1)}
    steps += zip(results, values, strict=True)
    return Equations(inputs, columns, steps, results, members, units, classes)


def _word(name: str) -> str:
    plain = name.isidentifier() and not _OUR_NAMES.fullmatch(name)
    return name if plain else json.dumps(name, ensure_ascii=False)
