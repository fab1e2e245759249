"""The page and the API reference, in a real browser."""

import os
import shutil
import threading

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.webdriver.common.keys import Keys  # noqa: E402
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


def visit(browser, address, width=1200):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(address)
    wait(browser, ".item")


def click(browser, selector):
    browser.find_element("css selector", selector).click()


def settled(browser):
    wait(browser, "#heading", lambda shown: shown != ["Working…"])


def view(browser, name):
    click(browser, f"[value={name}] + span")
    settled(browser)


def submit(browser, **fields):
    for name, value in fields.items():
        browser.find_element("name", name).clear()
        browser.find_element("name", name).send_keys(value)
    browser.find_element("name", name).send_keys(Keys.ENTER)
    settled(browser)


def fits(browser):
    return browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def hosts_are_all(browser, server):
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(entry => entry.name)"
    )
    return loaded and all(name.startswith((server, "data:")) for name in loaded)


@pytest.mark.parametrize("width", [1200, 390])
def test_a_visitor_who_knows_no_ids_gets_reasons_with_their_quotes(browser, serve, width):
    served = serve()
    praised = served.answerer.model.evidence.praised
    feature = max(praised, key=lambda name: len(praised[name]))
    visit(browser, served.address, width)
    click(browser, "#user")
    user = wait(browser, "#user-options li")[1]
    browser.find_element("id", "user").send_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    browser.find_element("id", "feature").send_keys(feature[:-1])
    assert wait(browser, "#feature-options li")[0] == feature
    click(browser, "#feature-options li")
    settled(browser)

    expected = served.answerer.recommend(user, 10, feature=feature)
    assert expected and texts(browser, ".item") == [answer["item"] for answer in expected]
    assert texts(browser, ".text") == [answer["text"] for answer in expected]
    assert texts(browser, "q") == [one["quote"] for answer in expected for one in answer["evidence"]]
    assert f"{expected[0]['support']} reviewer" in texts(browser, ".support")[0]
    assert "predicted rating, 1 to 5" in texts(browser, ".rating")[0]
    causes = [answer["because"] for answer in expected if answer["because"]]
    for cause, shown in zip(causes, texts(browser, ".because"), strict=True):
        assert shown.startswith("Because you ") and all(item in shown for item in cause["items"])
    assert served.markup in texts(browser, "q")[0] and not texts(browser, "main b, main img")

    click(browser, ".more summary")
    pros = served.answerer.describe(expected[0]["item"])["pros"]
    assert wait(browser, ".pros .text") == [reason["text"] for reason in pros]
    assert fits(browser) and hosts_are_all(browser, served.address)


def test_a_mistyped_id_is_called_so_and_the_nearest_is_offered(browser, serve):
    served = serve()
    visit(browser, served.address, 390)
    submit(browser, user=served.markup + "x" * 150)
    assert f"knows no user “{served.markup}" in texts(browser, "#notices")[0] and fits(browser)
    assert texts(browser, "#heading") == ["Recommended for a newcomer"] and not texts(browser, "main b")

    submit(browser, user="u1", feature="brekfast")
    assert texts(browser, ".choices button")[0] == "breakfast" and not texts(browser, ".card")

    for name in ("explain", "describe"):
        view(browser, name)
        submit(browser, item="hotle2")
        assert "knows no item “hotle2”" in texts(browser, "#notices")[0] and not texts(browser, ".card")
    click(browser, ".choices button")
    settled(browser)
    assert texts(browser, "#heading")[0].endswith("said of hotel2") and texts(browser, "#notices") == [""]


def test_waiting_failing_and_a_stopped_server_each_look_like_what_they_are(browser, serve):
    served, release = serve(search=False), threading.Event()
    visit(browser, served.address)
    submit(browser, user="nobody")
    assert "knows no user" in texts(browser, "#notices")[0] and not texts(browser, ".options")
    submit(browser, user=" ")
    assert texts(browser, "#error") == ["The request was refused: user is missing."]
    submit(browser, user="u1")

    served.model.current.before_call = lambda: release.wait(60) / 0
    click(browser, "#go")
    assert texts(browser, "#heading") == ["Working…"] and not texts(browser, ".item")
    release.set()
    assert "failed with status 500" in wait(browser, "#error")[0]
    served.stop()
    click(browser, "#go")
    assert "cannot be reached" in wait(browser, "#error")[0]


@pytest.mark.parametrize("width", [1200, 390])
def test_a_fairness_model_is_given_its_attribute(browser, serve, width):
    served = serve("fairness")
    visit(browser, served.address, width)
    view(browser, "explain")
    assert "female" not in str(served.model.current.calls)
    click(browser, "option[value=female]")
    settled(browser)
    assert "female" in str(served.model.current.calls[-1])
    assert texts(browser, ".rating strong") and fits(browser)


@pytest.mark.parametrize("width", [1200, 390])
def test_a_rating_model_offers_only_what_it_has(browser, serve, width):
    visit(browser, serve("ratings").address, width)
    assert "writes no sentences" in texts(browser, "#about")[0] and fits(browser)
    assert texts(browser, ".rating") and not texts(browser, ".text, .silent, .more")
    assert "Feature" not in texts(browser, "form")[0] and "Pros" not in texts(browser, "form")[0]


def test_free_text_is_marked_as_unchecked(browser, server, explainer):
    visit(browser, server)
    submit(browser, user="u1", feature="room")
    assert texts(browser, ".text") == [one["text"] for one in explainer.recommend("u1", feature="room")]
    assert set(texts(browser, ".support")) == {"Not checked against reviews"}


def test_the_api_reference_works_offline(browser, serve):
    address = serve().address
    browser.get(f"{address}/docs")
    routes = [route.replace("\u200b", "") for route in wait(browser, ".opblock-summary-path")]
    assert routes == ["/explain", "/recommend", "/describe", "/search", "/healthz", "/metrics"]
    assert hosts_are_all(browser, address)


def test_the_page_and_the_reference_work_with_the_key_as_the_password(browser, serve):
    served = serve(key="sesame", told="0.0.0.0")
    visit(browser, served.address.replace("//", "//anyone:sesame@"))
    visit(browser, served.address)  # the browser remembers it
    user = browser.find_element("id", "user").get_attribute("value")
    assert user in served.answerer.catalog.users
    assert texts(browser, ".item") == [answer["item"] for answer in served.answerer.recommend(user, 10)]
    browser.get(f"{served.address}/docs")
    assert wait(browser, ".opblock-summary-path")
