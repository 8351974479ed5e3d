import os

import pytest

from tests.widgets.browser.notebook import Notebook
from tests.widgets.browser.rig import chromium, find_browser, jupyterlab


# Scoped to this package: while Playwright is up, its event loop occupies the main thread.
@pytest.fixture(scope="package")
def browser():
    if find_browser() is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("browser tests need Chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def notebook(lab, browser):
    """`notebook(*cells)` opens a new notebook in its own folder, and runs it."""
    opened = []

    def open_notebook(*cells, width=1280, height=1000, app="lab", run=True):
        context = browser.new_context(viewport={"width": width, "height": height})
        context.set_default_timeout(90_000)
        opened.append(Notebook(lab, context.new_page(), cells))
        opened[-1].open(app)
        if run:
            opened[-1].run()
        return opened[-1]

    yield open_notebook
    for each in opened:
        each.close()
