"""A plan in sentences, in tables and as a page."""

from collections.abc import Sequence

import pandas as pd

from foreload.planning.history import WHOLE_YEAR
from foreload.planning.results import Plan, SeriesPlan
from foreload.plots.fleet import MOST_BARS, series_bars
from foreload.plots.planning import duration_chart, peaks_chart
from foreload.report import blocks, picker
from foreload.report.blocks import MAX_DETAILED, Block, Tile, with_unit
from foreload.report.page import page, title_of
from foreload.wording import counted, day, number, percent

Table = tuple[pd.DataFrame, dict[str, str]]  # With the formats of its columns.

MOST_PANELS = 300  # Series that have a chart and a table. The files have them all.
_FORMATS = {"Year": "d", "Chance": ".1%", "Growth": "+z.1%", "Hours above": ",.1f"}
_MEANING = (
    "A 1-in-10 peak is passed one year in ten, if the load grows as assumed. It is not the peak of "
    "a what-if winter or summer, of which only the mean temperature is rare."
)


def by_urgency(plan: Plan) -> list[SeriesPlan]:
    """The ranked series, then those without a rating."""
    ranks = {name: rank for rank, name in enumerate(plan.ranking()["series"])}
    return sorted(plan, key=lambda one: ranks.get(one.name, len(ranks)))


def sentence(one: SeriesPlan, risk: float) -> str:
    """How the peak moves, and when it meets the rating."""
    one_in, rows = _marked(one)
    first, last = rows.iloc[0], rows.iloc[-1]

    def course(column: str) -> str:
        text = f"{number(first[column], one.unit)} in {first['year']}"
        return text + f" and {number(last[column], one.unit)} in {last['year']}" * (len(rows) > 1)

    text = f"{one.name}: the 1-in-{one_in} peak is {course('peak')}."
    if one.exports:
        text += f" That of export is {course('export_peak')}."
    if not one.is_rated:
        return text
    if one.due is None:
        within = f"stays within {percent(risk)} a year up to {last['year']}"
        return f"{text} The chance of passing the rating {within}."
    due = one.years.set_index("year").loc[one.due]
    above = f"is first above {percent(risk)} in {one.due}, at {percent(due['chance'], 1)}"
    side = ", mainly by export" if due["export_chance"] > due["chance"] / 2 else ""
    return f"{text} The chance of passing the rating {above}{side}."


def by_year(one: SeriesPlan) -> Table:
    years = one.years
    table = pd.DataFrame({"Year": years["year"]})
    sides = {"peak": "1 in"} | ({"export_peak": "Export, 1 in"} if one.exports else {})
    for column, heading in sides.items():
        for one_in, rows in one.peaks.groupby("one_in"):
            table[with_unit(f"{heading} {one_in}", one.unit)] = rows[column].to_numpy()
    table["Growth"] = years["growth"] / 100
    if one.is_rated:
        table[with_unit("Rating", one.unit)] = years["rating"]
        if one.exports and (years["export_rating"] != years["rating"]).any():
            table[with_unit("Export rating", one.unit)] = years["export_rating"]
        table.insert(1, "Chance", years["chance"])
        table["Hours above"] = years["hours_above"]
        table[with_unit("Above", one.energy_unit)] = years["energy_above"]
    return table.dropna(axis=1, how="all"), _FORMATS


def past(one: SeriesPlan, seasons: bool = False) -> Table:
    rows = one.history[(one.history["season"] != WHOLE_YEAR) == seasons]
    period = rows["year"].astype(str) + (" " + rows["season"] if seasons else "")
    table = pd.DataFrame({"Period": period + rows["complete"].map({True: "", False: " (part)"})})
    table["Day of the peak"] = rows["peak_time"].map(lambda time: day(time, with_year=False))
    figures = {"peak": ("Peak", one.unit), "energy": ("Total", one.energy_unit)}
    if rows["measured_export_peak"].any():
        figures["export_peak"] = "Export peak", one.unit
    for figure, (heading, unit) in figures.items():
        table[with_unit(heading, unit)] = rows[f"measured_{figure}"]
        if figure != "energy":
            table[f"{heading}, adjusted"] = rows[f"adjusted_{figure}"]
        table[f"{heading}, normal"] = rows[f"normal_{figure}"]
    return table.dropna(axis=1, how="all"), {}


def plan_page(plan: Plan, files: Sequence[str] = ()) -> str:
    ordered, risk = by_urgency(plan), plan.settings.risk
    years, first = ordered[0].years["year"], ordered[0]
    span = " to ".join(map(str, sorted({years.min(), years.max()})))
    if len(ordered) == 1:
        summary, body = _unnamed(first, risk), _series(first, risk)
    else:
        summary, body = _fleet(plan, ordered)
    return page(
        title_of(f"peaks for {span}", [one.name for one in ordered]),
        body,
        blocks.failures(plan.failures, "Series that could not be planned"),
        blocks.assumptions([_MEANING, *plan.notes[: blocks.MAX_TABLE_ROWS]]),
        kind="Plan",
        summary=summary,
        doubts=plan.doubts,
        files=files,
    )


def _unnamed(one: SeriesPlan, risk: float) -> str:
    text = sentence(one, risk).removeprefix(f"{one.name}: ")
    return text[0].upper() + text[1:]


def _marked(one: SeriesPlan) -> tuple[int, pd.DataFrame]:
    """The peak that headlines give, which is the one nearest to 1 in 10, and its rows."""
    one_in = int(min(one.peaks["one_in"], key=lambda years: abs(years - 10)))
    return one_in, one.peaks[one.peaks["one_in"] == one_in]


def _series(one: SeriesPlan, risk: float) -> Block:
    return blocks.join(
        blocks.first_screen(_tiles(one, risk), _peaks(one)),
        *(blocks.section(title, content) for title, content in _details(one).items()),
    )


def _details(one: SeriesPlan) -> dict[str, Block]:
    years = one.years.set_index("year")
    # The curves are those of the first year, and of the one in which the rating falls due.
    until = one.due if one.due and one.due > years.index[0] else years.index[-1]
    last, curves = years.loc[until], one.duration[one.duration["year"] <= until]
    limits = [float(last["rating"])] * one.is_rated
    limits += [-float(last["export_rating"])] * (one.is_rated and one.exports)
    return {
        "Export": _peaks(one, "export_") if one.exports else None,
        "Year by year": blocks.join(
            blocks.table(*by_year(one)),
            blocks.remark(
                "The chance is that of passing the rating at least once in the year. Hours and "
                "the amount above it are means over all years, mild ones included."
            )
            if one.is_rated
            else None,
        ),
        "Load duration curve": blocks.figure(duration_chart(curves, limits, one.unit)),
        "Past years": blocks.join(
            blocks.table(*past(one)),
            blocks.remark(
                "Adjusted figures have transfers and outages taken out, and lasting steps put "
                "into the time before them. Normal ones are also in normal weather."
            ),
            blocks.folded("By season", blocks.table(*past(one, seasons=True))),
        ),
    }


def _tiles(one: SeriesPlan, risk: float) -> list[Tile]:
    one_in, rows = _marked(one)
    tiles = [
        Tile(
            f"1-in-{one_in} peak, {row['year']}",
            number(row["peak"], one.unit),
            f"80% range {number(row['low'])} to {number(row['high'])}",
        )
        for row in rows.iloc[sorted({0, len(rows) - 1})].to_dict("records")
    ]
    if one.is_rated:
        due = str(one.due or f"After {rows['year'].max()}")
        tiles.append(Tile("Rating at risk", due, f"A chance above {percent(risk)} a year"))
    years = counted(round(one.weather_years), "year")
    growth = f"Growth of {one.years['growth'].mean() / 100:+z.1%} a year"
    is_fitted = ((one.years["growth"] / 100 - one.trend).abs() < 1e-9).all()
    return [*tiles, Tile("Rests on", years, f"{growth}, {'fitted' if is_fitted else 'as given'}")]


def _peaks(one: SeriesPlan, side: str = "") -> Block:
    years = one.history[(one.history["season"] == WHOLE_YEAR) & one.history["complete"]]
    years = years.set_index("year")
    before = pd.DataFrame({name: years[f"{name}_{side}peak"] for name in ("measured", "normal")})
    peaks = one.peaks.assign(**{name: one.peaks[side + name] for name in ("peak", "low", "high")})
    rating = one.years.set_index("year")[f"{side}rating"]
    one_in = _marked(one)[0]
    caption = f"Past peaks as measured and in normal weather. The range is that of 1 in {one_in}."
    return blocks.figure(peaks_chart(before, peaks, one_in, rating, one.unit), caption)


def _fleet(plan: Plan, ordered: list[SeriesPlan]) -> tuple[str, Block]:
    risk, ranking, last = plan.settings.risk, plan.ranking(), int(ordered[0].years["year"].max())
    due, one_in = ranking.dropna(subset="due"), _marked(ordered[0])[0]
    tiles = [Tile("Series planned", f"{len(ordered):,}")]
    summary = f"The 1-in-{one_in} peaks of {len(ordered):,} series, up to {last}."
    if len(ranking):
        summary = (
            f"By {last}, {len(due):,} of {len(ranking):,} rated series have a chance above "
            f"{percent(risk)} a year of passing their rating."
        )
        tiles.append(Tile(f"At risk by {last}", f"{len(due):,}", f"Of {len(ranking):,} rated"))
    if len(due):
        tiles.append(Tile("First at risk", str(due["due"].iloc[0]), due["series"].iloc[0]))
    table = _overview(ordered)
    shown = [one for one in ordered if one.unit == ordered[0].unit][:MOST_BARS]
    ends = pd.DataFrame([_marked(one)[1].iloc[-1] for one in shown], [s.name for s in shown])
    bars = pd.DataFrame({f"1-in-{one_in} peak, {last}": ends["peak"]})
    if len(ranking):
        bars["Rating"] = [one.years["rating"].iloc[-1] for one in shown]
    panels = {
        one.name: _panel(one, risk, whole=place < MAX_DETAILED)
        for place, one in enumerate(ordered[:MOST_PANELS])
    }
    chart = series_bars(bars, ordered[0].unit, ends[["low", "high"]])
    return summary, blocks.join(
        blocks.first_screen(tiles, blocks.figure(chart)),
        _coincidence(plan, one_in),
        picker.series_picker(
            table, panels, _FORMATS, remark="The most urgent first." * len(due[:1])
        ),
    )


def _overview(ordered: list[SeriesPlan]) -> pd.DataFrame:
    rows = []
    for one in ordered:
        one_in, peaks = _marked(one)
        years = one.years.set_index("year")
        year = years.loc[one.due or years.index.max()]
        row = {"Series": one.name, "At risk": str(one.due or "Later") if one.is_rated else None}
        rows.append(
            row
            | {"Chance": year["chance"], "Rating": year["rating"]}
            | {f"1 in {one_in}, {p['year']}": p["peak"] for p in (peaks.iloc[0], peaks.iloc[-1])}
            | {f"Export, {years.index.max()}": peaks["export_peak"].iloc[-1] or None}
            | {"Unit": one.unit}
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def _panel(one: SeriesPlan, risk: float, whole: bool) -> Block:
    details = _details(one) if whole else {"Year by year": blocks.table(*by_year(one))}
    parts = (blocks.join(blocks.heading(title), part) for title, part in details.items() if part)
    return blocks.join(blocks.paragraph(_unnamed(one, risk)), _peaks(one), *parts)


def _coincidence(plan: Plan, one_in: int) -> Block:
    rows = plan.coincidence()
    rows = rows[
        (rows["one_in"] == one_in) & rows["year"].isin([rows["year"].min(), rows["year"].max()])
    ]
    headings = {
        "series": "Total",
        "year": "Year",
        "peak": f"Its 1-in-{one_in} peak",
        "sum_of_parts": "Sum of its parts' peaks",
        "factor": "Coincidence",
        "unit": "Unit",
    }
    table = rows[list(headings)].rename(columns=headings).dropna(axis=1, how="all")
    return blocks.section(
        "Coincident peaks", blocks.table(table, _FORMATS | {"Coincidence": ".2f"})
    )
