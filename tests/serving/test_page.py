"""The try-it page and the API reference, in a real browser."""

import os
import shutil

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

QUIET = """headless disable-gpu disable-quic no-first-run disable-background-networking
    disable-component-update disable-sync disable-dev-shm-usage"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = [*QUIET.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}", "no-proxy-server"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium does not start as root otherwise
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.innerText)"
    return browser.execute_script(script, selector)


def wait(browser, selector, condition=any):
    WebDriverWait(browser, 60, 0.05).until(lambda _: condition(texts(browser, selector)))
    return texts(browser, selector)


def submit(browser, button, **fields):
    for name, value in fields.items():
        browser.find_element("name", name).clear()
        browser.find_element("name", name).send_keys(value)
    browser.find_element("id", button).click()


def hosts_are_all(browser, server):
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(entry => entry.name)"
    )
    return loaded and all(name.startswith(server) for name in loaded)


def test_trying_the_model(browser, server, explainer):
    browser.get(server)
    assert "synthetic sample" in wait(browser, "#about")[0]

    submit(browser, "explain", user="u1", item="<b>new</b>", feature="room")
    (shown,) = wait(browser, "#answers li")
    assert explainer.explain("u1", "<b>new</b>", "room")["explanation"] in shown
    assert "<b>new</b> · room · cold start: unknown item" in shown and not texts(browser, "#answers b")

    submit(browser, "explain", item="")
    assert wait(browser, "#error") == ["item is missing"] and not texts(browser, "#answers li")

    submit(browser, "recommend")
    items = [note.split(" · ")[0] for note in wait(browser, "#answers small")]
    assert items == [answer["item"] for answer in explainer.recommend("u1")]
    assert texts(browser, "#error") == [""] and hosts_are_all(browser, server)


def test_the_api_reference_works_offline(browser, server):
    browser.get(f"{server}/docs")
    routes = wait(browser, ".opblock-summary-path")
    assert [route.replace("\u200b", "") for route in routes] == ["/explain", "/recommend", "/healthz"]
    assert hosts_are_all(browser, server)
