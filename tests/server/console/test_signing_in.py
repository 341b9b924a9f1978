"""Signing in and out, a token that may only read, and the list of changes, in Chromium."""

import pytest
from browsing import assert_usable, choose, sign_in
from playwright.sync_api import expect

from foreload.server.tokens import add_token, revoke_token

pytestmark = pytest.mark.slow
STORED_FILES = """new Promise((done) => {
    indexedDB.open("drafts").onsuccess = ({ target: { result } }) => {
        const counting = result.transaction("files").objectStore("files").count();
        counting.onsuccess = () => done(counting.result);
    };
})"""


def test_a_writer_is_named_and_leaves_nothing_to_the_reader_after(tab, guarded, tokens, history):
    tab.goto(guarded + "/#/model/feeder/data")
    sign_in(tab, "mistyped é")
    expect(tab.locator(".warning")).to_have_text("That is not a token of this server.")
    assert_usable(tab, "signin")
    sign_in(tab, add_token(tokens, "night desk", may_write=True))
    choose(tab, "Readings", history[-48:-24])
    tab.get_by_label("Then issue a forecast").uncheck()
    tab.get_by_role("button", name="Store").click()
    expect(tab.locator(".receipt")).to_be_visible()
    choose(tab, "Readings", history[-24:])
    expect(tab.get_by_role("heading", name="What would change")).to_be_visible()
    tab.get_by_role("link", name="Models").click()
    assert tab.evaluate(STORED_FILES) == 1

    with tab.expect_event("load"):
        tab.get_by_role("button", name="Sign out").click()
    tab.go_back()
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    assert (tab.evaluate("sessionStorage.length"), tab.evaluate(STORED_FILES)) == (0, 0)

    sign_in(tab, add_token(tokens, "wall", may_write=False))
    expect(tab.locator("#account")).to_contain_text("Read only")
    expect(tab.get_by_role("button", name="Undo delivery 2")).to_be_disabled()
    expect(tab.get_by_role("button", name="Show delivery 2")).to_be_enabled()
    expect(tab.locator("input[type=file]:enabled")).to_have_count(0)
    tab.get_by_role("link", name="Settings").click()
    for name in ("Save", "Rename", "Copy", "Delete"):
        expect(tab.get_by_role("button", name=name)).to_be_disabled()
    tab.get_by_role("link", name="Who changed it").click()
    expect(tab.locator("tbody tr")).to_contain_text("night deskfeederDelivery 2: 24 readings")
    assert_usable(tab, "changes")

    revoke_token(tokens, "wall")
    tab.get_by_role("link", name="Models").click()
    expect(tab.locator(".warning")).to_have_text("The token of wall is no longer accepted.")
