"""A browser tab for the console."""

import pytest
from playwright.sync_api import expect

PATIENCE = 120_000  # Milliseconds.
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def tab(listen, browser):
    """The test fails on a script error, a console error or a dialog, but not on a failed request.

    It is made after the server and so closed before it, or a late request would be refused.
    """
    page, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda entry: entry.type == "error" and problems.append(entry.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not [text for text in problems if not text.startswith("Failed to load resource")]
