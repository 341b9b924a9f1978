"""The same job on each series of a fleet, where one that fails does not stop the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from foreload import store
from foreload.data.fleets import Errors
from foreload.errors import ForeloadError, InputError, WriteError
from foreload.forecasting.config.hierarchy import families, members, totals_of
from foreload.forecasting.fleet.runner import candidates
from foreload.forecasting.model.series_model import SeriesModel
from foreload.jobs import results
from foreload.jobs.staging import Staged, StagingStore, key_of
from foreload.jobs.tasks import Job, draft_member, finish_family, work_alone
from foreload.jobs.workers import UnexpectedError, Workers

CLOCK = "clock"  # In a work folder, the issue time that an interrupted run took from the clock.


@dataclass(frozen=True, eq=False)
class FleetResult:
    """The result file of each series, in the fleet's order, and why any other has none."""

    staged: Staged
    paths: dict[str, Path]
    failures: dict[str, str]
    resumed: int  # Series whose results were left by an interrupted run.

    def model(self, name: str) -> SeriesModel:
        return self.staged.shelf.model_from(self._document(name))

    def models(self) -> Iterator[tuple[str, store.Document]]:
        """The document of each model. One that failed keeps its readings, for the next update."""
        return ((name, self._document(name)) for name in self.staged.shelf)

    def _document(self, name: str) -> store.Document:
        changes = results.part(self.paths[name], "changes") if name in self.paths else {}
        return self.staged.shelf.document(name) | changes


def run_fleet(job: Job, staged: Staged, workers: Workers) -> FleetResult:
    """Do `job` for each staged series that has no result yet. If all fail, that is an error."""
    everything, errors = staged.shelf, dict(staged.errors)
    totals = totals_of(everything.settings.hierarchy)
    related = set(members(totals))
    # No task needs the hierarchy in its settings, and it would be sent along with each.
    shelf = replace(everything, settings=replace(everything.settings, hierarchy=()))
    peers = shelf.only(candidates(shelf.infos.values()))
    common = key_of(job, shelf.settings, shelf.regressors, peers.files)
    paths = {
        name: shelf.folder / key_of(common, name, file, name in related)
        for name, file in shelf.files.items()
        if name not in errors
    }
    _clear_out(shelf, paths.values())
    tasks: dict[str, Callable[[], None]] = {
        name: partial(
            draft_member if name in related else work_alone,
            job,
            shelf.only([name]),
            name,
            peers,
            path,
        )
        for name, path in paths.items()
        if not path.exists()
    }
    resumed = len(paths) - len(tasks)
    errors |= {name: e for name, e in workers.run("Series", tasks).items() if e is not None}
    _check_disk(errors)

    finishing = {}
    for family in families(totals):
        drafts = {n: paths[n] for n in members(family) if n in paths and n not in errors}
        together = key_of(family, [path.name for path in drafts.values()])
        finished = {name: shelf.folder / key_of(together, name) for name in drafts}
        paths |= finished
        if drafts:
            task = partial(finish_family, job, shelf.only(drafts), family, drafts, finished)
            finishing[tuple(drafts)] = task
    for names, outcome in workers.run("Reconciling", finishing).items():
        errors |= dict.fromkeys(names, outcome) if isinstance(outcome, ForeloadError) else outcome
    _check_disk(errors)

    paths = {name: path for name, path in paths.items() if name not in errors}
    if not paths:
        raise _failure_of_all(errors)
    return FleetResult(staged, paths, {name: str(error) for name, error in errors.items()}, resumed)


def _clear_out(shelf: StagingStore, wanted: Iterable[Path]) -> None:
    """Remove what interrupted runs left of other input or options."""
    kept = {CLOCK, *shelf.files.values(), *(path.name for path in wanted)}
    for path in shelf.folder.iterdir():
        if path.name not in kept:
            path.unlink(missing_ok=True)


def _check_disk(errors: Errors) -> None:
    """A full disk is no fault of a series."""
    for error in errors.values():
        if isinstance(error, WriteError):
            raise error


def _failure_of_all(errors: Errors) -> BaseException:
    name, first = next(iter(errors.items()))
    if len(errors) == 1:
        return (isinstance(first, UnexpectedError) and first.__cause__) or first
    message = f"All {len(errors):,} series failed. The first is {name}: {first}"
    return InputError(message, getattr(first, "suggested", None))
