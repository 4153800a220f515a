import pytest

from tests.support.consoles import Client, chromium
from tests.support.servers import served


@pytest.fixture
def server(mobius):
    with served(mobius) as server:
        yield server


@pytest.fixture
def client(mobius, server):
    with Client(mobius, server.url) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, a breach of the policy, or a request to anywhere else."""
    from playwright.sync_api import expect

    faults = []
    expect.set_options(timeout=60_000)
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
        yield page
    assert not faults
