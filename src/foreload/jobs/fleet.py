"""The same work on each series, where one that fails does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from foreload import progress
from foreload.data.series import LoadSeries
from foreload.errors import ForeloadError, InputError

Result = TypeVar("Result")

SERIES_PER_PROCESS = 2  # A new process spends about one series' time on its imports.


def for_each(
    work: Callable[[LoadSeries], Result], fleet: Sequence[LoadSeries], jobs: int | None = None
) -> tuple[list[Result], dict[str, str]]:
    """The results in order, and why each other series failed. If all do, that is an error.

    `jobs` is the most processes to use; `None` allows one for each core.
    """
    if len(fleet) == 1:
        return [work(fleet[0])], {}
    results, errors = [], {}
    outcomes = zip(fleet, _attempts(work, fleet, jobs), strict=True)
    progress.report("Series", 0)
    for done, (series, outcome) in enumerate(outcomes, start=1):
        if isinstance(outcome, ForeloadError):
            errors[series.name] = outcome
        else:
            results.append(outcome)
        progress.report("Series", done / len(fleet))
    if not results:
        name, first = next(iter(errors.items()))
        message = f"All {len(fleet):,} series failed. The first is {name}: {first}"
        raise InputError(message, getattr(first, "suggested", None))
    return results, {name: str(error) for name, error in errors.items()}


def _attempts(
    work: Callable[[LoadSeries], Result], fleet: Sequence[LoadSeries], jobs: int | None
) -> Iterator[Result | ForeloadError]:
    from joblib import Parallel, cpu_count, delayed

    jobs = jobs or min(cpu_count(), len(fleet) // SERIES_PER_PROCESS)
    pool = Parallel(min(jobs, len(fleet)), return_as="generator", max_nbytes=None)
    return pool(delayed(_attempt)(work, series) for series in fleet)


def _attempt(work: Callable[[LoadSeries], Result], series: LoadSeries) -> Result | ForeloadError:
    try:
        return work(series)
    except ForeloadError as error:
        return error
    except Exception as error:  # A fault that one meter brings out must not cost the others.
        return ForeloadError(f"It failed unexpectedly ({type(error).__name__}: {error}).")
