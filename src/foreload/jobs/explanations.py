"""`explain`: from a model file to the tables and the page."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from foreload import progress
from foreload.errors import InputError, UnsuitableError
from foreload.explain.explanation import TOPICS, Explanation, checked_topics, explain
from foreload.explain.leaks import Leaks, find_leaks, is_water
from foreload.explain.peak_chance import Given, peak_network
from foreload.forecasting.fleet.runner import each
from foreload.forecasting.forecaster import Forecaster, load
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.address import Location
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.notes import Note

PAGE = "explain.html"
NOT_WATER = "neither its unit nor its name says water; `leaks` overrules this"
# The topics whose findings are more than a frame, and how each becomes one.
_FRAMES: dict[str, Callable[..., pd.DataFrame]] = {
    "generation": lambda split: split.installed,
    "network": lambda network: network.inputs,
    "day_types": lambda types: types.calendar(),
    "equation": lambda found: pd.DataFrame(
        {"equation": [found.equations.text()], "mae": found.mae, "naive_mae": found.naive_mae}
    ),
    "peaks": lambda peaks: peaks.by_state(),
}


@dataclass(frozen=True, eq=False)
class Explained:
    explanations: list[Explanation]
    leaks: Leaks
    failures: dict[str, Note]
    written: list[Path]


def run_explanation(
    model: Location,
    out: Path | None = None,
    *,
    series: Sequence[str] = (),
    topics: Collection[str] = (),
    leaks: bool | None = None,
    report: bool = True,
) -> Explained:
    """Write `explain.html` and a table for each topic into `out`, by default the model's folder.

    `topics` may also name "leaks". `leaks` says whether the series are water districts; by default
    their units and names tell.
    """
    out, chosen = out or model.parent, checked_topics(topics, "leaks") or (*TOPICS, "leaks")
    forecaster = load(model)
    check_writable([out / PAGE, *(out / f"explain_{topic}.csv" for topic in chosen)], [model])
    models, own = _chosen(forecaster, series), [topic for topic in chosen if topic != "leaks"]

    def work(one: SeriesModel) -> Explanation:
        if len(models) > 1:
            progress.report("Series", models.index(one) / len(models))
        return explain(one, own)

    found, failures = each(models, work)
    failures |= forecaster.failures
    progress.report("Series", 1)
    explanations = list(found.values())
    if leaks is None and "leaks" not in chosen:
        leaks = False
    watched = _leaks(forecaster, list(found), leaks)
    if topics and "leaks" in chosen:
        others = [name for name in found if name not in watched.night_flows]
        reason = NOT_WATER if leaks is None else "`leaks=False` is given"
        watched = replace(watched, skipped=dict.fromkeys(others, reason) | watched.skipped)
    latest = {one.name: one.latest for one in models if one.latest and one.name in found}
    files: dict[Path, Content] = {}
    for topic in own:
        path, frames = out / f"explain_{topic}.csv", _frames(explanations, topic)
        if topic == "parts":
            frames = {name: _with_range(parts, latest[name]) for name, parts in frames.items()}
        if frames or path.exists():  # An earlier run's findings must not pass for this one's.
            files[path] = _stacked(frames)
    for name, rows in {"leaks": watched.found, "districts": watched.districts}.items():
        path = out / f"explain_{name}.csv"
        if len(watched.districts) or (leaks is not False and path.exists()):
            files[path] = rows
    if report:
        from foreload.report.explanation import explanation_page

        tables = [path.name for path in files]
        files[out / PAGE] = explanation_page(
            explanations, latest, watched, failures, model.name, tables
        )
    return Explained(explanations, watched, failures, write_together(files))


def peak_chances(
    model: Location, given: Given, series: Sequence[str] = ()
) -> tuple[dict[str, str], dict[str, Note]]:
    """For each series the answer in a sentence, or else why there is none."""
    from foreload.report.patterns import chance_sentence

    def work(one: SeriesModel) -> str:
        try:
            return chance_sentence(peak_network(one), given, one.series.unit)
        except UnsuitableError as error:
            raise InputError(f"The chance of a peak cannot be told: {error}.") from None

    return each(_chosen(load(model, series=series), series), work)


def _chosen(forecaster: Forecaster, series: Sequence[str]) -> list[SeriesModel]:
    return [forecaster[name] for name in dict.fromkeys(series)] or list(forecaster)


def _leaks(forecaster: Forecaster, names: list[str], water: bool | None) -> Leaks:
    """Of the named series, though every district of the model helps to judge them."""
    districts = [one for one in forecaster if (is_water(one.series) if water is None else water)]
    leaks = find_leaks(districts if any(one.name in names for one in districts) else [])
    found, sizes = (rows[rows["series"].isin(names)] for rows in (leaks.found, leaks.districts))
    return replace(leaks, found=found, districts=sizes)


def _frames(explanations: list[Explanation], topic: str) -> dict[str, pd.DataFrame]:
    to_frame = _FRAMES.get(topic, lambda frame: frame)
    findings = {one.name: getattr(one, topic) for one in explanations}
    return {name: to_frame(found) for name, found in findings.items() if found is not None}


def _with_range(parts: pd.DataFrame, forecast: SeriesForecast) -> pd.DataFrame:
    """With the figures that the page's first screen states beside the parts."""
    low, high = forecast.quantiles([0.1, 0.9]).T
    return parts.assign(**{"q0.1": low, "q0.9": high}, credibility=forecast.credibility)


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if not frames:
        return pd.DataFrame(columns=["series"])
    filled = {name: frame for name, frame in frames.items() if len(frame)} or frames
    return pd.concat(filled, names=["series"]).reset_index("series").reset_index(drop=True)
