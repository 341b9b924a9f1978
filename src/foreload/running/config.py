"""Reading foreload.toml. Every mistake in it is named by its key before anything runs."""

import difflib
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_origin

import cattrs
import numpy as np
from cattrs.errors import ForbiddenExtraKeysError

from foreload.data.calendars import holiday_shares
from foreload.data.options import ReadOptions
from foreload.data.timing.zones import checked_zone
from foreload.decisions import DecisionSettings
from foreload.decisions.tariff import is_tariff
from foreload.errors import ForeloadError, InputError
from foreload.forecasting.config.durations import Duration
from foreload.forecasting.config.settings import Settings, read_settings
from foreload.forecasting.fleet.weather import checked_provider
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.storage.address import (
    MODEL,
    NAME_RULE,
    SUFFIX,
    Location,
    StoreAddress,
    is_name,
    store_at,
)
from foreload.jobs.results import FORECAST
from foreload.notes import with_options
from foreload.running.environment import Address, Environment, Secret
from foreload.running.sections import Alerts, Feed, ModelTable, Outputs, Weather, WholeFile
from foreload.wording import listed

JOURNAL = "runs.db"  # In a folder of model files.

DECISIONS = {kind.kind: kind for kind in DecisionSettings.__subclasses__()}
_FILES = ("events", "hierarchy", "holidays")
_IN_OTHER_TABLES = {
    "location": "weather.location",
    "locations": "weather.locations",
    "weather_from": "weather.service",
    "query": "feed.query",
    "weather_query": "weather.files",
}
_KEYS = {"weather_from": "service", "weather_url": "url"}
_SET_BY_A_RUN = ("now", "start", "end")
# What a fit would otherwise be the first to look at.
_CHECKS: dict[str, Callable[[Any], object]] = {
    "timezone": checked_zone,
    "country": lambda country: holiday_shares(country, np.zeros(1, np.int64)),
}
_KINDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True, eq=False)
class ModelConfig:
    """One model of the file. `options` are the keywords of a `Forecaster`."""

    name: str
    location: Location
    out: Path
    options: dict[str, Any]
    feed: Feed
    weather: Weather
    decisions: tuple[DecisionSettings, ...]
    outputs: Outputs
    alerts: Alerts
    jobs: int | None
    scheduler: str | None

    def forecaster(self) -> Forecaster:
        options: dict[str, Any] = {"issue_at": "00:00"} | self.options
        return Forecaster(**options, weather_url=self.weather.url)

    def check_can_be_fitted(self) -> None:
        if "timezone" not in self.options:
            text = "A model is issued by its local clock, so its options need `timezone`."
            raise InputError(text, code="load-clock-needed")


@dataclass(frozen=True, eq=False)
class Config:
    """`root` is the folder of model files, or their store."""

    root: Location
    models: list[ModelConfig]
    metrics_file: Path | None
    environment: Environment

    @property
    def journal(self) -> StoreAddress:
        root = self.root
        return StoreAddress(str(root / JOURNAL), "") if isinstance(root, Path) else root


def read_config(path: Path) -> Config:
    """Paths in the file are taken from its folder. Nothing is contacted."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", code="bad-config") from None
    reader = _Reader(path.absolute().parent)
    config = reader.config(document)
    if config is None or reader.mistakes:
        lines = "".join(f"\n  {key}: {text}" for key, text in reader.mistakes)
        message = reader.environment.masked(f"{path} has mistakes:{worded(lines)}")
        raise InputError(message, code="bad-config", keys=[key for key, _ in reader.mistakes])
    return config


def worded(text: str) -> str:
    """`text` with the options that it names written as keys of the file."""

    def spell(name: str, value: str | None) -> str:
        return f"'{_KEYS.get(name, name)}'" + f" = {value}" * bool(value)

    return with_options(text, spell)


@dataclass(eq=False)
class _Reader:
    folder: Path
    environment: Environment = field(default_factory=Environment)
    mistakes: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.converter = converter = cattrs.Converter(forbid_extra_keys=True)
        for kind in _KINDS:
            converter.register_structure_hook(kind, _exactly)
        texts = {
            Address: self.environment.address,
            Secret: self.environment.secret,
            Path: self.path,
        }
        for named, read in texts.items():
            converter.register_structure_hook(named, partial(_from_text, read))
        converter.register_structure_hook_func(
            lambda kind: kind == tuple[str, ...],
            lambda v, _: tuple(_exactly(one, str) for one in (v if isinstance(v, list) else [v])),
        )

    def path(self, text: str) -> Path:
        return self.folder / os.path.expanduser(text)  # noqa: PTH111

    def config(self, document: dict[str, Any]) -> Config | None:
        with self.under(""):
            whole = self.converter.structure(document, WholeFile)
        if self.mistakes:
            return None
        with self.under("store"):
            store = store_at(whole.store if "://" in whole.store else str(self.path(whole.store)))
        if self.mistakes:
            return None
        root = StoreAddress(store, "") if store else self.path(whole.store)
        models = [self.model(name, table, root, whole) for name, table in whole.models.items()]
        if not models:
            self.mistakes.append(("models", "Name a model, as in [models.feeder.feed]."))
        folders: dict[Path, str] = {}
        for model in models:
            key = f"models.{model.name}.outputs.folder"
            if (other := folders.setdefault(model.out.resolve(), model.name)) != model.name:
                self.mistakes.append((key, f"{other} writes there too."))
            if _reaches(model.feed.files, model.out):
                self.mistakes.append((key, "The feed would take in the files written there."))
        return Config(root, models, whole.metrics_file, self.environment)

    def model(self, name: str, table: ModelTable, root: Location, whole: WholeFile) -> ModelConfig:
        key, decisions = f"models.{name}", []
        if not is_name(name):
            self.mistakes.append((key, NAME_RULE))
        for kind, options in table.decisions.items():
            with self.under(f"{key}.decisions.{kind}"):
                decisions.append(self.decision(kind, options))
        model = ModelConfig(
            name,
            _place(root, name),
            table.outputs.folder or self.folder / "out" / name,
            self.options(table, key),
            replace(table.feed, url=self.database(table.feed.url)),
            table.weather,
            tuple(decisions),
            replace(table.outputs, url=self.database(table.outputs.url)),
            whole.alerts if table.alerts is None else table.alerts,
            table.jobs,
            table.scheduler,
        )
        if not any(wrong.startswith(f"{key}.options") for wrong, _ in self.mistakes):
            with self.under(f"{key}.options"):
                Forecaster(**{k: v for k, v in model.options.items() if k in table.options})
                with self.under(f"{key}.weather"):
                    checked_provider(model.forecaster().settings, table.weather.url)
        return model

    def options(self, table: ModelTable, key: str) -> dict[str, Any]:
        declared = {option.name: option for c in (ReadOptions, Settings) for option in fields(c)}
        known, options = [name for name in declared if name not in _IN_OTHER_TABLES], {}
        for name, value in table.options.items():
            with self.under(f"{key}.options.{name}"):
                if name in _IN_OTHER_TABLES:
                    raise InputError(f"Use {key}.{_IN_OTHER_TABLES[name]} in its place.")
                _check_known(name, known)
                kind: Any = declared[name].type
                if name in _FILES and isinstance(value, str):
                    value = self.path(value)
                elif name not in _FILES and kind in (*_KINDS, *(k | None for k in _KINDS)):
                    value = _exactly(value, (*get_args(kind), kind)[0])
                if name not in ("min", "max"):  # Each is right or wrong only beside the other.
                    (read_settings if hasattr(Settings, name) else ReadOptions)(**{name: value})
                _CHECKS.get(name, bool)(value)
                options[name] = value
        return options | table.weather.options

    def decision(self, name: str, options: Mapping[str, Any]) -> DecisionSettings:
        _check_known(name, list(DECISIONS))
        kind = DECISIONS[name]
        for option in options:
            _check_known(option, [f.name for f in fields(kind) if f.name not in _SET_BY_A_RUN])
        settings = kind(**options)
        if "period" in options:
            Duration.parse(options["period"], "period")
        files = {n: str(self.path(options[n])) for n in settings.files if not is_tariff(options[n])}
        return replace(settings, **files)  # type: ignore[arg-type]

    def database(self, url: Address | None) -> Address | None:
        if url is None or not url.startswith("sqlite:///"):
            return url
        return Address(f"sqlite:///{self.path(url.removeprefix('sqlite:///'))}")

    @contextmanager
    def under(self, key: str) -> Iterator[None]:
        """Note what goes wrong in the block as mistakes at `key`, and go on."""
        try:
            yield
        except (ForeloadError, cattrs.BaseValidationError, TypeError, ValueError) as error:
            self.mistakes += _mistakes(error, key, None)


def _place(root: Location, name: str) -> Location:
    if isinstance(root, StoreAddress):
        return replace(root, name=name)
    single, usual = root / f"{name}{SUFFIX}", root / name / MODEL
    return single if is_name(name) and single.is_file() and not usual.exists() else usual


def _reaches(files: Path | None, out: Path) -> bool:
    """Whether a feed matches the forecast that is written in `out`."""
    if files and "**" in files.parts:
        return fnmatch(str(out / FORECAST), str(files).replace(f"**{os.sep}", "*"))
    return bool(files) and (files == out or (out / FORECAST).match(str(files)))


def _from_text(read: Callable[[str], object], value: Any, _: type) -> object:
    return read(_exactly(value, str))


def _exactly(value: Any, kind: type) -> Any:
    """TOML has types of its own, so nothing is converted: "false" is not taken for true."""
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise InputError(f"It takes {_KINDS[kind]}.")
    return value


def _is_table(kind: Any) -> bool:
    return is_dataclass(kind) or get_origin(kind) is dict


def _check_known(name: str, known: list[str]) -> None:
    if name not in known:
        raise InputError(_unknown(name, known))


def _unknown(name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {near[0]!r}?" if near else f"There are {listed(known, 12)}."
    return f"There is no key {name!r} here. {hint}"


def _mistakes(error: BaseException, key: str, kind: Any) -> Iterator[tuple[str, str]]:
    """Each error within `error`, and its key. No value from the file is quoted."""
    below = partial("{}.{}".format, key) if key else str
    if isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        noted, others = error.group_exceptions()
        if any(isinstance(inner, AttributeError | TypeError) for inner in others):
            yield key, "It must be a table."
            return
        for inner, note in noted:
            name = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            yield from _mistakes(inner, below(name), note.type)
        for inner in others:
            yield from _mistakes(inner, key, None)
    elif isinstance(error, ForbiddenExtraKeysError):
        known = [declared.name for declared in fields(error.cl)]
        yield from ((below(name), _unknown(name, known)) for name in sorted(error.extra_fields))
    elif isinstance(error, ForeloadError):
        yield key, str(error)
    elif isinstance(error, KeyError):
        yield key, "It is missing."
    elif get_args(kind) and all(isinstance(choice, str) for choice in get_args(kind)):
        yield key, f"It is one of {listed(get_args(kind))}."
    else:
        yield (
            key,
            "It must be a table." if _is_table(kind) else "Its value is of the wrong kind.",
        )
