"""What the GAME and GMDH models of a table can show: sliders, responses and equations."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

import numpy as np
from markupsafe import Markup

from foreload.errors import UnsuitableError
from foreload.learners.diagrams import diversity_history, network_diagram
from foreload.learners.ensemble import LEAST_SCORE
from foreload.learners.equations import Equations
from foreload.plots.networks import diversity_chart, network_chart, ranking_chart
from foreload.report import blocks
from foreload.report.blocks import Block
from foreload.report.table_responses import response_section
from foreload.tables.columns import DATE_PARTS
from foreload.tables.families import FAMILIES
from foreload.tables.fitted import Fitted
from foreload.tables.model import TableModel
from foreload.wording import decimals_for

SHOWN_CONTROLS = 8
# Characters of equations to show, and to offer in forms for reading. The radial units of a wide
# table run to millions, which only a program can use.
MAX_SHOWN, MAX_READABLE = 20_000, 200_000
EQUATIONS_LINK = Markup('<p><a href="#equations">Go to the equations</a></p>')
_ANCHOR = Markup('<a id="equations"></a>')


def ensemble_sections(model: TableModel) -> list[Block]:
    """Sliders and responses of the GAME ensemble, and the equations of GAME and GMDH."""
    trials: list[Block] = []
    insides: list[Block] = []
    # Stacked polynomials are the least readable of the three, so they are shown only if they won.
    for name in ("game", "combi", *["gmdh"] * (model.winner == "gmdh")):
        if name not in set(model.leaderboard["model"]):
            continue
        with suppress(UnsuitableError):
            fitted = model.rival(name)
            equations = fitted.equations()
            if name == "game":
                trials += [_sliders(model, fitted, equations), response_section(fitted)]
            insides.append(_equations(model, fitted, equations))
    return [*trials, _ANCHOR, *insides] if insides else []


def _placing(model: TableModel, name: str) -> str:
    if name == model.winner:
        return "It is the saved model."
    place = model.leaderboard["model"].tolist().index(name) + 1
    return f"It was number {place} in the race; the saved model is {model.title}."


def _sliders(model: TableModel, fitted: Fitted, equations: Equations) -> Block:
    estimator, features = fitted.named(), fitted.features
    importance = np.bincount([f.column for f in features], estimator.feature_importances_)
    used = {features[at].column for at in equations.columns}
    controls = [_control(fitted, at) for at in sorted(used, key=lambda at: -importance[at])]
    spread = float(fitted.examples.y.std())
    widget = blocks.render(
        "sliders.html",
        controls=controls,
        shown=SHOWN_CONTROLS,
        outputs=list(estimator.classes_) if equations.classes else [fitted.examples.target.name],
        # The generated code holds only numbers and our own symbols, none of the user's text.
        ensemble=Markup(equations.javascript(members=True)),
        setup={
            "features": [
                {"column": f.column, "table": f.table, "fixed": 0 if f.flags_gap else f.fill}
                | {"follows": f.column in used and not f.flags_gap}
                for f in features
            ],
            "classes": bool(equations.classes),
            "least_score": LEAST_SCORE,
            "range": [0, 1] if equations.classes else fitted.range,
            "decimals": decimals_for(spread, 3),
        },
    )
    lead = (
        f"Set the inputs to see the answer of the GAME ensemble. "
        f"The band runs from the lowest to the highest of its {estimator.n_models} members: where "
        "they disagree, the data say little."
    )
    other = (
        f"These are not the answers of the saved model, {model.title}. To predict with this "
        'ensemble instead, give `family="game"`.'
    )
    warning = blocks.warning(other * (model.winner != "game"))
    return blocks.section("Try the GAME ensemble", warning, blocks.paragraph(lead), widget)


def _control(fitted: Fitted, index: int) -> dict[str, Any]:
    """A menu of a column's categories, or a slider over its range, set to a typical value."""
    column, values = fitted.examples.columns[index], fitted.examples.X[:, index]
    values, typical = values[~np.isnan(values)], fitted.examples.typical(index)
    control = {"column": index, "name": column.name, "levels": column.levels}
    if column.levels:
        return control | {"value": int(typical)}
    width = float(np.ptp(values)) or 1.0
    step = 10.0 ** np.floor(np.log10(width / 100))
    step = max(step, 1.0) if (values % 1 == 0).all() else step
    ends = np.array([values.min(), typical, values.max()])
    low, value, high = (f"{end:.15g}" for end in np.round(ends / step) * step)
    dated = column.part == DATE_PARTS[0]
    return control | {"low": low, "value": value, "high": high, "step": f"{step:g}", "dated": dated}


def _equations(model: TableModel, fitted: Fitted, equations: Equations) -> Block:
    estimator, title = fitted.named(), FAMILIES[fitted.name].title
    best = int(estimator.member_errors_.argmin())
    history = diversity_history(estimator)
    diversity = None if history.empty else blocks.figure(diversity_chart(history))
    several = estimator.n_models > 1
    return blocks.section(
        f"Inside the {title} model",
        Markup("<p>{} {}</p>").format(_placing(model, fitted.name), _downloads(fitted, equations)),
        _polynomial(fitted, equations),
        blocks.folded(
            "The equations of its best member" if several else "Its equations",
            _listing(fitted.equations(best) if several else equations),
            _lookups(fitted, equations),
        ),
        blocks.columns(
            blocks.figure(
                ranking_chart(estimator.feature_ranking(), top=10), "The inputs, ranked."
            ),
            blocks.figure(
                network_chart(network_diagram(estimator, best)),
                "The network of the best member." if several else "The network.",
            ),
        ),
        blocks.folded("The population's diversity", diversity),
    )


def _downloads(fitted: Fitted, equations: Equations) -> Markup:
    files = {"Python": ("py", equations.python())}
    rest = f'They are too long to read; model.equations("{fitted.name}") gives the other forms.'
    if len(text := equations.text()) <= MAX_READABLE:
        rest = ""
        files |= {
            "spreadsheet": ("csv", "\ufeff" + equations.spreadsheet().to_csv(index=False)),
            "LaTeX": ("tex", equations.latex()),
            "text": ("txt", text),
        }
    links = Markup(", ").join(
        Markup('<a download="{}.{}" href="data:text/plain;base64,{}">{}</a>').format(
            fitted.name, suffix, b64encode(content.encode(errors="replace")).decode(), form
        )
        for form, (suffix, content) in files.items()
    )
    return Markup("Download its equations as {}. {}").format(links, rest)


def _listing(equations: Equations) -> Block:
    if len(text := equations.text(digits=4)) > MAX_SHOWN:
        return blocks.remark(f"Their {len(equations.steps):,} steps are too long to show here.")
    legend = (
        "z are scaled inputs and u are units; clip(x, low, high) holds x within a range. "
        "An input such as “tariff is night” is 1 or 0."
    )
    return blocks.join(blocks.remark(legend), blocks.code(text))


def _polynomial(fitted: Fitted, equations: Equations) -> Block:
    """The model as one formula in the user's units, a term to a line."""
    if fitted.name != "combi" or equations.classes:
        return None
    lines = [f"{next(iter(equations.results.values()))} ="]
    categories = {f.name: f.column for f in fitted.features if f.level is not None}
    for term in reversed(equations.expanded().as_ordered_terms(order="grlex")):
        factor, product = term.as_coeff_Mul()
        powers = [] if product == 1 else product.as_powers_dict().items()
        columns = [categories[name.name] for name, _ in powers if name.name in categories]
        if len(set(columns)) < len(columns):  # No row is of two categories, so the term is 0.
            continue
        names = "".join(f" × [{name}]{'²' * (power == 2)}" for name, power in powers)
        lines.append(f"  {'−' if factor < 0 else '+'} {abs(float(factor)):.8g}{names}")
    return blocks.join(blocks.code("\n".join(lines)), blocks.remark("Within the training range."))


def _lookups(fitted: Fitted, equations: Equations) -> Block:
    """The value for each category of the inputs that stand for one of very many."""
    parts = []
    for feature in (fitted.features[at] for at in equations.columns):
        if feature.table and not feature.is_indicator:
            pairs = zip(fitted.examples.columns[feature.column].levels, feature.table, strict=True)
            lines = [f"{level}: {value:.6g}" for level, value in [*pairs, ("other", feature.fill)]]
            parts.append(blocks.folded(feature.name, blocks.code("\n".join(lines))))
    return blocks.join(*parts)
