"""The page in headless Chromium. Each test also fails on a console error or an outside request."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
PATIENCE = 90_000  # milliseconds: a busy machine may have a kernel to compile
REFUSED = re.compile(r"/api/\S+ Failed to load resource: (net::|.* status of 4)")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="package")
def browser():
    """One for this folder. It must close afterwards: its event loop would break `asyncio.run`."""
    if not CHROMIUM:
        pytest.skip("needs Chromium: apt-get install chromium, or set CHROMIUM to its path")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def faults():
    """Console errors, and requests to anywhere else."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def visit(browser, url, faults):
    contexts = []

    def note(line):
        # Chromium logs each request that fails or is refused, which tests do on purpose.
        if line.type == "error" and not REFUSED.search(f"{line.location['url']} {line.text}"):
            faults.append(line.text)

    def open_page(pace="instant", beside=None, **device):
        context = beside.context if beside else browser.new_context(**device)
        contexts.append(context)
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: url in sent.url or faults.append(sent.url))
        page.goto(url)
        expect(page.locator("#play-board .row")).to_have_count(6)
        page.get_by_label("Pace").select_option(pace)
        return page

    yield open_page
    for context in contexts:
        context.close()
