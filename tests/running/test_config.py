"""foreload.toml: each mistake is named by its key, and `--check` tries what it names."""

import pytest
import sqlalchemy as sa
from service_site import MODEL, free_port

from foreload.errors import InputError
from foreload.running.config import read_config

FEED = '[models.a]\nfeed.files = "in"\n'
MAIL = FEED + '[alerts.email]\nhost = "127.0.0.1"\nsender = "a@example.org"\n'
QUERY = '[models.a.feed]\nurl = "sqlite:///x.db"\nquery = '


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        ("", "models", "missing"),
        ("[models]", "models", "Name a model"),
        ("models = 3", "models", "table"),
        ("[models.a]", "models.a.feed", "missing"),
        ('[models.a]\nfeed = "in"', "models.a.feed", "table"),
        ('[models."../a"]\nfeed.files = "in"', "models.../a", "name starts"),
        ('stor = "x"\n' + FEED, "stor", "'store'?"),
        ('store = "mysql://host/db"\n' + FEED, "store", "SQLite"),
        ('store = "${NOT_SET_ANYWHERE}"\n' + FEED, "store", "has no NOT_SET_ANYWHERE"),
        ('store = "postgresql://me:hunter2@host/db"\n' + FEED, "store", "environment"),
        (FEED + 'feed.wait = "soon"', "models.a.feed", "'wait' 'soon'"),
        ('[models.a]\nfeed.files = "in/**.csv"', "models.a.feed", "incoming/**/*.csv"),
        (FEED + "feed.wait = 5", "models.a.feed.wait", "text"),
        (FEED + 'feed.url = "sqlite:///x.db"', "models.a.feed", "either"),
        (QUERY + '"SELECT * FROM r"', "models.a.feed", ":since"),
        (QUERY + '"DELETE FROM r WHERE t > :since"', "models.a.feed", "only reads"),
        (FEED + 'options.horizen = "1d"', "models.a.options.horizen", "'horizon'?"),
        (FEED + 'options.horizon = "long"', "models.a.options.horizon", "length of time"),
        (FEED + "options.issue_at = 10:00:00", "models.a.options.issue_at", "text"),
        (FEED + 'options.clean = "false"', "models.a.options.clean", "true or false"),
        (FEED + 'options.events = "none.csv"', "models.a.options.events", "none.csv"),
        (FEED + 'options.timezone = "Europe/Nowhere"', "models.a.options.timezone", "zone"),
        (FEED + 'options.country = "XY"', "models.a.options.country", "XY"),
        (FEED + 'options.models = ["oracle"]', "models.a.options", "oracle"),
        (FEED + 'options.location = "52,5"', "models.a.options.location", "a.weather.location"),
        (FEED + 'weather.service = "open-meteo"', "models.a.weather", "'service' needs"),
        (FEED + "decisions.peek = {}", "models.a.decisions.peek", "'peak'?"),
        (FEED + "decisions.peak.uper = 1", "models.a.decisions.peak", "'upper'?"),
        (FEED + "decisions.reserve.reliability = 99", "models.a.decisions.reserve", "0.99"),
        (FEED + 'decisions.bid.period = "x"', "models.a.decisions.bid", "'period'"),
        ('[models.a]\nfeed.files = "**/*.csv"', "models.a.outputs.folder", "feed"),
        ('[models.a]\nfeed.files = "out/**"', "models.a.outputs.folder", "feed"),
        (FEED + 'outputs.folder = "in"', "models.a.outputs.folder", "feed"),
        (FEED + 'outputs = {url = "sqlite:///x", table = "a;b"}', "models.a.outputs", "'table'"),
        (FEED + '[alerts]\nwebhook = "hunter2"', "alerts", "http"),
        (MAIL + 'to = "b@example.org\\nBcc: c@example.org"', "alerts.email", "plain addresses"),
        (MAIL + 'to = "b@example.org"\nsecurity = "ssl"', "alerts.email.security", "starttls"),
        (MAIL + 'to = "b@b.org"\nuser = "u"\npassword = "hunter2"', "alerts.email.password", "${"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, text, key, hint):
    (tmp_path / "foreload.toml").write_text(text)
    with pytest.raises(InputError) as raised:
        read_config(tmp_path / "foreload.toml")
    assert raised.value.fields["keys"] == [key], raised.value
    assert hint in str(raised.value).partition(f"{key}: ")[2]
    assert "hunter2" not in str(raised.value)


def test_nothing_runs_while_the_file_has_mistakes(site, cli):
    site.configure('[models.b]\nfeed.files = "in"\noptions = {efort = "fast", seed = 0.5}')
    said = cli("run", site.file, "--once", status=2).stderr
    assert "models.b.options.efort" in said and "models.b.options.seed" in said
    assert not (site.folder / "models").exists()


def test_paths_start_at_the_file_and_a_password_may_hold_any_letter(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/w:rd#1")
    prices = "decisions.bid = {shortfall_cost = 'p.csv#up', surplus_cost = '4,07:00-23:00=9'}"
    path = tmp_path / "foreload.toml"
    path.write_text(f'store = "postgresql://me:${{PASSWORD}}@127.0.0.1/db"\n{FEED}{prices}')
    config = read_config(path)
    [model], [bid] = config.models, config.models[0].decisions
    assert sa.make_url(config.root.store).password == "p@ss/w:rd#1"
    assert (model.feed.files, model.out) == (tmp_path / "in", tmp_path / "out" / "a")
    assert (bid.shortfall_cost, bid.surplus_cost) == (f"{tmp_path / 'p.csv'}#up", "4,07:00-23:00=9")
    assert "w:rd" not in repr(config) and "w%3Ard" not in repr(config)


def test_check_tries_every_connection_and_fits_nothing(site, cli):
    weather = f'service = "open-meteo"\nlocation = "Utrecht"\nurl = "{site.clock.url}"'
    site.configure(f'url = "sqlite:///o.db"\ntable = "f"\n[models.feeder.weather]\n{weather}')
    said = cli("run", site.file, "--check").stdout
    assert [line.split()[0] for line in said.splitlines()] == ["ok"] * 8
    assert site.clock.kinds() == ["search", "forecast"]
    assert len(site.webhook.alerts) == len(site.mailbox.messages) == 1
    assert not (site.folder / "models/feeder").exists()


def test_check_names_all_that_fail(site, cli, monkeypatch):
    weather = f'service = "open-meteo"\nlocation = "52,5"\nurl = "{site.clock.url}"'
    more = f'url = "sqlite:///none/o.db"\ntable = "f"\n[models.feeder.weather]\n{weather}'
    store = f"postgresql://127.0.0.1:{free_port()}/db"
    site.configure(more, store, model=MODEL.replace("-in", "-out"))
    site.clock.fault, site.webhook.status = "down", 404
    site.mailbox.full.add("ops@example.org")
    said = cli("run", site.file, "--check", status=2).stdout.splitlines()
    assert [line for line in said if not line.startswith("FAILED")] == [
        "ok     models.feeder.outputs.folder"
    ]
    assert len(said) == 8
