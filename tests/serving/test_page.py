"""The page and the API reference, in a real browser."""

import os
import shutil
import threading

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.webdriver.common.keys import Keys  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

QUIET = """headless disable-gpu disable-quic no-first-run disable-background-networking
    disable-component-update disable-sync disable-dev-shm-usage force-prefers-reduced-motion"""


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


def resize(browser, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


def visit(browser, address, width=1200):
    resize(browser, width)
    browser.get(address)
    wait(browser, ".item")


def click(browser, selector):
    browser.find_element("css selector", selector).click()


def settled(browser):
    wait(browser, "#heading", lambda shown: shown != ["Working…"])


def names(answers):
    assert answers
    return [answer["name"] for answer in answers]


def submit(browser, **fields):
    browser.execute_script("document.getElementById('more').open = true")
    for name, value in fields.items():
        browser.execute_script(
            "document.getElementsByName(arguments[0])[0].value = arguments[1]", name, value
        )
    browser.find_element("name", name).send_keys(Keys.ENTER)
    settled(browser)


def fits(browser):
    return browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def fits_wide_and_narrow(browser):
    """It leaves the window narrow."""
    return all(resize(browser, width) or fits(browser) for width in (1200, 390))


def hosts_are_all(browser, server):
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(entry => entry.name)"
    )
    return loaded and all(name.startswith((server, "data:")) for name in loaded)


@pytest.mark.parametrize("width", [1200, 390])
def test_a_visitor_shops_by_a_wish_an_item_and_a_filter(browser, serve, width):
    served, wish = serve(), "friendly staff"
    visit(browser, served.address, width)
    click(browser, "#liked")
    liked = wait(browser, "#liked-options bdi")[1]
    browser.find_element("id", "liked").send_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert wait(browser, "#history bdi") == [liked]
    history = [liked.split()[1]]
    expected = served.explainer.recommend(k=12, history=history)
    assert texts(browser, ".cards .item") == names(expected)
    assert f"Because you like {liked}." in texts(browser, ".because")
    assert any(served.markup in quote for quote in texts(browser, "q")) and not texts(
        browser, "main b, main img"
    )

    browser.find_element("id", "query").send_keys(wish)
    click(browser, "#liked")
    wait(browser, "#liked-options li")
    click(browser, "#go")  # which an open list must not cover
    settled(browser)
    click(browser, "option[value=town]")
    settled(browser)
    expected = served.explainer.recommend(k=12, history=history, query=wish, where={"area": "town"})
    for _ in range(2):
        assert texts(browser, ".cards .item") == names(expected) and texts(browser, "#history bdi") == [liked]
        assert texts(browser, ".support")[0].startswith(f"{wish}\n{expected[0]['support']} reviewer")
        browser.refresh()
        wait(browser, ".item")
    assert browser.find_element("id", "query").get_attribute("value") == wish and fits(browser)

    click(browser, ".cards .item")
    described = served.explainer.describe(item := expected[0]["item"], 8)
    assert wait(browser, ".pros .text") == [reason["text"] for reason in described["pros"]]
    bars = [bar.rect["width"] for bar in browser.find_elements("css selector", ".pros .for")]
    assert [bar / bars[0] for bar in bars] == pytest.approx(
        [one["support"] / described["pros"][0]["support"] for one in described["pros"]], abs=0.02
    )
    assert texts(browser, ".cards .item") == names(served.explainer.similar(item, 6, where={"area": "town"}))
    assert served.markup in texts(browser, ".details")[0] and not texts(browser, "main b, main img")
    assert fits(browser) and hosts_are_all(browser, served.address)
    browser.back()
    assert wait(browser, ".tag") and texts(browser, ".cards .item") == names(expected)


def test_what_is_not_found_is_called_so_and_the_nearest_is_offered(browser, serve):
    served = serve()
    visit(browser, served.address, 390)
    submit(browser, user=served.markup + "x" * 150)
    assert f"knows no user “{served.markup}" in texts(browser, "#notices")[0] and fits(browser)
    assert texts(browser, "#heading") == ["Popular and well liked"] and not texts(browser, "main b")
    submit(browser, user="u1", feature="brekfast")
    assert texts(browser, ".choices a")[0] == "breakfast" and not texts(browser, ".card")
    submit(browser, feature="the breakfast")
    assert texts(browser, ".card") and "the the" not in texts(browser, "main")[0]
    submit(browser, feature="", query="a helipad")
    assert texts(browser, ".why") == ['No item\'s reviews bear out "a helipad".'] and not texts(
        browser, ".card"
    )
    submit(browser, query="opening")
    click(browser, ".named a")
    assert wait(browser, ".say .silent") == ["This item has no reviews yet."]

    browser.get(f"{served.address}/?item=hotel+hotle2")
    assert "knows no item “hotel hotle2”" in wait(browser, "#notices")[0] and not texts(browser, ".card")
    click(browser, ".choices a")
    assert wait(browser, ".title") == ["Hôtel hotel2"] and texts(browser, "#notices") == [""]


def test_waiting_failing_hanging_and_a_stopped_server_each_look_like_what_they_are(browser, serve):
    served, release = serve(search=False), threading.Event()
    visit(browser, served.address)
    submit(browser, user="nobody")
    assert "knows no user" in texts(browser, "#notices")[0] and not texts(browser, ".options")
    submit(browser, user="u" * 300)
    assert texts(browser, "#error")[0].startswith("The request was refused: user is over")
    submit(browser, user="u1")

    served.model.current.before_call = lambda: release.wait(60) / 0
    click(browser, "#go")
    assert texts(browser, "#heading") == ["Working…"] and not texts(browser, ".item")
    browser.execute_script(
        "window.usual = AbortSignal.timeout; AbortSignal.timeout = () => usual.call(AbortSignal, 300)"
    )
    click(browser, "#go")
    assert "no answer in 15 seconds" in wait(browser, "#error")[0]
    browser.execute_script("AbortSignal.timeout = usual")
    release.set()
    click(browser, "#go")
    assert "failed with status 500" in wait(browser, "#error")[0]
    served.stop()
    click(browser, "#go")
    assert "cannot be reached" in wait(browser, "#error")[0]


def test_a_fairness_model_is_given_its_attribute(browser, serve):
    served = serve("fairness")
    visit(browser, served.address, 390)
    click(browser, "#more summary")
    assert "female" not in str(served.model.current.calls)
    click(browser, "option[value=female]")
    settled(browser)
    assert "female" in str(served.model.current.calls[-1])
    assert texts(browser, ".rating strong") and fits_wide_and_narrow(browser)


def test_a_rating_model_offers_only_what_it_has(browser, serve):
    visit(browser, serve("ratings").address)
    assert "writes no sentences" in texts(browser, "#about")[0] and fits_wide_and_narrow(browser)
    assert texts(browser, ".rating") and not texts(browser, ".text, .silent")
    click(browser, "#more summary")
    assert "Feature" not in texts(browser, "form")[0]
    click(browser, ".item")
    assert wait(browser, ".title") and texts(browser, ".cards .item") and not texts(browser, ".say, .silent")


def test_free_text_is_marked_as_unchecked(browser, serve, explainer):
    visit(browser, serve(answerer=explainer._answerer).address)
    submit(browser, user="u1", feature="room")
    assert texts(browser, ".text") == [one["text"] for one in explainer.recommend("u1", 12, feature="room")]
    assert set(texts(browser, ".support")) == {"Not checked against reviews"}


def test_the_api_reference_works_offline(browser, serve):
    address = serve().address
    browser.get(f"{address}/docs")
    routes = [route.replace("\u200b", "") for route in wait(browser, ".opblock-summary-path")]
    assert routes == ["/explain", "/recommend", "/similar", "/describe", "/search", "/healthz", "/metrics"]
    assert hosts_are_all(browser, address)


def test_the_page_and_the_reference_work_with_the_key_as_the_password(browser, serve):
    served = serve(key="sesame", told="0.0.0.0")
    visit(browser, served.address.replace("//", "//anyone:sesame@"))
    visit(browser, served.address)  # the browser remembers it
    submit(browser, user="u1")
    assert texts(browser, ".cards .item") == names(served.explainer.recommend("u1", 12))
    browser.get(f"{served.address}/docs")
    assert wait(browser, ".opblock-summary-path")
