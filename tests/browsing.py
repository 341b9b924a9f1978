"""What every screen of the console must hold to, and the failures that it must outlast."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

MARKUP = "<img src=x onerror=alert(1)>"
PHONE, DESKTOP = 390, 1280


def assert_accessible(tab):
    """axe-core finds nothing serious."""
    axe = Axe(axe_script="null") if tab.evaluate("'axe' in window") else Axe()  # Loaded once.
    found = axe.run(tab, options={"resultTypes": ["violations"], "iframes": False})
    serious = [v for v in found.response["violations"] if v["impact"] in ("serious", "critical")]
    assert not serious, "\n".join(found.generate_report(violation["id"]) for violation in serious)


def assert_usable(tab, name=None):
    """The screen fits a phone and a desktop, is accessible in both themes, and shows no flag.

    With a `name`, and a folder in FORELOAD_SCREENSHOTS, it leaves four pictures there.
    """
    assert not re.search(r"(?<![\w-])--[a-z]|`[a-z_]+[`=]", tab.locator("body").inner_text())
    for width, theme in [(PHONE, "light"), (PHONE, "dark"), (DESKTOP, "dark"), (DESKTOP, "light")]:
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(color_scheme=theme)
        tab.wait_for_selector(f"html[data-theme={theme}]")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        if name and (folder := os.environ.get("FORELOAD_SCREENSHOTS")):
            tab.screenshot(path=Path(folder) / f"{name}-{width}-{theme}.png", full_page=True)
        if (width, theme) in [(PHONE, "dark"), (DESKTOP, "light")]:
            assert_accessible(tab)


@contextmanager
def disconnected(tab):
    tab.context.set_offline(True)
    yield
    tab.context.set_offline(False)


def choose(tab, label, frame, name="new.csv"):
    """Give a table, as a CSV file, to the file picker with this label."""
    file = {"name": name, "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}
    tab.get_by_label(label).and_(tab.locator("[type=file]")).set_input_files(file)


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    tab.keyboard.press("Enter")
