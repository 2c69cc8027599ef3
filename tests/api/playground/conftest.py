import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.playground.steps import ADMIN_KEY, READ_KEY
from tests.server import LEAN, running_server

WAIT_MS = 20_000  # for a busy machine; nothing waits this long when all is well
# The first opens a tab in a third of the time.
CHROMIUM_NAMES = "chromium-headless-shell", "chromium", "chromium-browser"


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, no other test can start an event loop."""
    program = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="package")
def keyed_server():
    """Its client has the admin key."""
    with running_server(api_key=READ_KEY, admin_key=ADMIN_KEY, **LEAN) as server:
        server.client.headers["Authorization"] = f"Bearer {ADMIN_KEY}"
        yield server


@pytest.fixture
def tab(browser):
    """An empty tab. The test fails if a script throws, the content policy objects, or a second host is asked."""
    faults, hosts = [], set()
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce") as context:
        context.set_default_timeout(WAIT_MS)
        page = context.new_page()

        def note(message):
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        page.on("console", note)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        yield page
    assert not faults
    assert len(hosts) == 1


@pytest.fixture
def page(tab, server):
    tab.goto(server.url)
    expect(tab.locator("#verdict")).to_contain_text("Every rule holds")
    return tab
