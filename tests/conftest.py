"""Fixtures that all tests share."""

import builtins
import os
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

# Test processes run side by side, and numerical threads would only fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# No test touches the user's own cache, even from a worker process.
_CACHE = tempfile.TemporaryDirectory()
os.environ["FORELOAD_CACHE"] = _CACHE.name

DESKTOP, PHONE = 1280, 390
SLOW_FIXTURES = {"browser", "postgres_url"}
SLOW_PARAMETERS = {"postgres", "postgresql", "psycopg", "psycopg2"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow is what needs a browser or PostgreSQL, and each further case under `one_quick_case`."""
    seen = set()
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        words = {value for value in given if isinstance(value, str)}
        is_further = item.get_closest_marker("one_quick_case") and item.function in seen
        if is_further or words & SLOW_PARAMETERS or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        seen.add(item.function)


@pytest.fixture(scope="session")
def postgres_url():
    """The SQLAlchemy URL of a PostgreSQL database that tests may write to."""
    if not os.environ.get("FORELOAD_TEST_POSTGRES"):
        pytest.skip("FORELOAD_TEST_POSTGRES does not name a PostgreSQL database")
    return os.environ["FORELOAD_TEST_POSTGRES"]


@pytest.fixture
def postgres_store(postgres_url):
    """The URL of an empty database."""
    import sqlalchemy as sa

    url, name = sa.make_url(postgres_url), f"store_{secrets.token_hex(6)}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
        server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def lose_openmp(monkeypatch):
    """A function after which LightGBM fails to load, as on a machine without OpenMP."""
    from foreload.learners import boosting

    real = builtins.__import__

    def failing(name, *arguments, **keywords):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *arguments, **keywords)

    def lose():
        boosting._booster.cache_clear()
        monkeypatch.setattr(builtins, "__import__", failing)

    return lose


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `foreload` in this process and in `tmp_path`, expecting `status` (None: any)."""
    from foreload.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        capsys.readouterr()
        outcome = Outcome(main([str(word) for word in words]), *capsys.readouterr())
        assert status in (None, outcome.status), outcome.stderr
        return outcome

    return run


@pytest.fixture
def weather_service(tmp_path, monkeypatch):
    """A stand-in for Open-Meteo, also in place of its public hosts. Fetching follows its clock."""
    from weather_service import WeatherService

    from foreload.weather import clock, open_meteo, registry

    keys = open_meteo.KEY_VARIABLE, open_meteo.OWN_SERVER_KEY_VARIABLE
    for variable in (*keys, registry.URL_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("FORELOAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with WeatherService() as service:
        monkeypatch.setattr(open_meteo, "PUBLIC_URL", service.url + "/{host}")
        monkeypatch.setattr(clock, "now", lambda: service.now)
        monkeypatch.setattr(clock, "sleep", lambda seconds: service.advance(f"{seconds:.3f}s"))
        yield service


@pytest.fixture(scope="module")
def browser():
    """Chromium from the PATH. It closes after each module, since it holds an event loop."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser tab. The test fails on a script error, a console error or a dialog."""
    tab = browser.new_page(viewport={"width": DESKTOP, "height": 900})
    problems = []
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", lambda entry: entry.type == "error" and problems.append(entry.text))
    tab.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield tab
    tab.close()
    assert not problems


@pytest.fixture
def open_report(page):
    """Open a report with every fold unfolded, check what all reports promise, return the tab."""

    def visit(path):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(path).resolve().as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        drawn = "c => c.querySelector('svg') || c.closest('[hidden]')"
        page.wait_for_function(f"() => [...document.querySelectorAll('.chart')].every({drawn})")
        for width in (PHONE, DESKTOP):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert [url for url in requests[1:] if not url.startswith(("data:", "blob:"))] == []
        return page

    return visit
