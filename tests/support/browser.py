"""The fixtures of the tests that drive Chromium, or with TEST_BROWSER=firefox, Firefox."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.servers import DEADLINE_SECONDS, NotInstalledError
from tests.support.servers import cannot_run

IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
PROGRAMS = (
    ("firefox-esr", "firefox") if IN_FIREFOX else ("chromium", "chromium-browser", "google-chrome")
)


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop while it runs
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        cannot_run(NotInstalledError(PROGRAMS[0], f"apt-get install {PROGRAMS[0]}"))
    expect.set_options(timeout=1000 * DEADLINE_SECONDS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        if IN_FIREFOX:  # a stock one, over WebDriver BiDi
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    """A tab whose test fails on an uncaught error, a breach of the policy or an alert."""
    faults = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    with browser.new_context() as context:
        context.set_default_timeout(1000 * DEADLINE_SECONDS)
        page = context.new_page()
        page.on("console", note)
        page.on("dialog", answer)
        page.on("pageerror", lambda error: faults.append(error.stack))
        yield page
    assert faults == []
