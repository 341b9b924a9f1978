"""SymPy expressions as text, code, spreadsheet formulas and LaTeX."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Dummy, Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

EXACT_DIGITS = 17
_LATEX_WORDS = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


class TextPrinter(StrPrinter):
    """Python's notation, which the others share once powers are calls."""

    power = "{}**{}"

    def __init__(self, names: Mapping[Symbol, str], digits: int = EXACT_DIGITS) -> None:
        super().__init__()
        self.names, self.digits = names, digits

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    _print_Dummy = _print_Symbol

    def _print_Float(self, number: Any) -> str:
        return repr(float(f"{float(number):.{self.digits}g}"))

    def _print_SquaredDistance(self, distance: Any) -> str:
        return distance.written(self, self.power)

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        if power.exp < 0:
            return super()._print_Pow(power, rational)
        return self.power.format(self.parenthesize(power.base, 60), power.exp)


class PythonPrinter(TextPrinter):
    """A radial unit's inputs are listed once, as a point: it has a hundred distances from them."""

    assignment = "{} = {}"

    def __init__(self, names: Mapping[Symbol, str]) -> None:
        super().__init__(names)
        self._points: dict[tuple[Symbol, ...], str] = {}
        self._lines: list[str] = []

    def lines(self, steps: Iterable[tuple[Symbol, Expr]]) -> list[str]:
        """The assignments, each after that of any point which it needs."""
        for name, value in steps:
            self._lines.append(self.assignment.format(self.doprint(name), self.doprint(value)))
        return self._lines

    def _print_SquaredDistance(self, distance: Any) -> str:
        nodes, centre = zip(*distance.terms, strict=True)
        if nodes not in self._points:
            self._points[nodes] = f"p{len(self._points) + 1}"
            listed = ", ".join(map(self._print_Symbol, nodes))
            self._lines.append(self.assignment.format(self._points[nodes], f"[{listed}]"))
        return self.power.format(f"dist({self._points[nodes]}, [{','.join(map(str, centre))}])", 2)


class JavaScriptPrinter(PythonPrinter):
    assignment, power = "const {} = {};", "pow({}, {})"


class SpreadsheetPrinter(TextPrinter):
    power = "POWER({}, {})"  # a spreadsheet reads -A1^2 as (-A1)^2

    def _print_Function(self, call: Any) -> str:
        name = type(call).__name__
        text = f"{'MEDIAN' if name == 'clip' else name.upper()}({self.stringify(call.args, ', ')})"
        if isinstance(cell := call.args[0], Dummy):
            # An input. MEDIAN would skip a blank or text, and answer as if for a middling value.
            return f"IF(ISNUMBER({self._print(cell)}), {text}, NA())"
        return text


class EquationPrinter(LatexPrinter):
    def __init__(self, names: Mapping[Symbol, str], digits: int) -> None:
        super().__init__({"mul_symbol": r"\,"})
        self.names, self.digits = names, digits

    def _print_Symbol(self, symbol: Symbol, style: str = "plain") -> str:
        if symbol in self.names:
            return latex_text(self.names[symbol])
        return rf"{symbol.name[0]}_{{\mathrm{{{symbol.name[1:].replace('_', ',')}}}}}"

    _print_Dummy = _print_Symbol

    def _print_Float(self, number: Any) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", f"{float(number):.{self.digits}g}")

    def _print_SquaredDistance(self, distance: Any) -> str:
        return distance.written(self, "{}^{{{}}}")


def latex_text(text: str) -> str:
    """`text` as upright words in a formula, with no character left active."""
    words = " ".join(text.split())
    escaped = re.sub(r"[\\^~#$%&_{}]", lambda m: _LATEX_WORDS.get(m[0], f"\\{m[0]}"), words)
    return rf"\text{{{escaped}}}"


def column_letters(index: int) -> str:
    """A, B, … Z, AA, … for a spreadsheet's column 0, 1, …"""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
