"""The report of a saved model, made in a worker process."""

from pathlib import Path

from foreload import store
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.files import KIND
from foreload.forecasting.storage.places import open_model
from foreload.jobs.forecasting import MOST_DIGESTS, REPORT
from foreload.report.digest import forecast_digest
from foreload.report.fleet import Run, SeriesStatus, ranked


def report(path: Location) -> str:
    """The page of the model as it is now."""
    if not isinstance(path, Path):
        return _forecast_page(path)
    is_forecaster, saved = store.kind_of(path) == KIND, path.with_name(REPORT)
    # The page from training also says how the file was read, so it is used while it holds.
    written_with_it = saved.is_file() and saved.stat().st_ctime_ns >= path.stat().st_ctime_ns
    is_own = path.name == MODEL and written_with_it and not saved.is_symlink()
    if is_own and not (is_forecaster and _updates(path)):
        return saved.read_text(encoding="utf-8", errors="replace")
    if not is_forecaster:
        from foreload.report.table import table_page
        from foreload.tables.saving import load as load_table

        return table_page(load_table(path))
    return _forecast_page(path)


def _forecast_page(path: Location) -> str:
    from foreload.report.forecast import forecast_page

    statuses, waiting, shared = [], [], None
    with open_model(path) as saved:
        for model in saved.models():
            if model.is_withdrawn:
                continue
            if model.latest is None:
                waiting.append(model.name)
                continue
            digest = forecast_digest(model)
            statuses.append(SeriesStatus.of(model, digest))
            shared = [note for note in digest.assumptions if shared is None or note in shared]
        statuses = ranked(statuses)
        names = [status.series for status in statuses[:MOST_DIGESTS]]
        shown = [digest if n == digest.name else forecast_digest(saved.read(n)) for n in names]
        failures = {**dict.fromkeys(waiting, "It has no forecast yet."), **saved.damaged}
        return forecast_page(Run(statuses, shown, shared or [], (), failures), saved.read)


def _updates(path: Path) -> int:
    with open_model(path) as saved:
        return saved.header.updates
