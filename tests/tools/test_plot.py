import csv
import os
import shutil
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from sklearn.manifold import trustworthiness

from sentstat import read_examples, search
from sentstat.tools.clusters import Neighbourhoods
from sentstat.tools.layout import layout as laid_out

TOPICS = [
    "dog cat puppy kitten pet vet",
    "bank loan money credit debt fee",
    "rain snow wind storm fog hail",
]
MARKUP = "</script><img src=x onerror=\"document.title='run'\"> $title <!-- dog"


def layout(encoder, texts):
    return laid_out(Neighbourhoods(encoder, texts))


def test_texts_of_a_topic_land_together(encoder):
    random, topics = np.random.default_rng(0), np.arange(150) % 3
    places = layout(
        encoder, [" ".join(random.choice(TOPICS[topic].split(), 3)) for topic in topics]
    )
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    assert (topics[distances.argsort(1)[:, 1:6]] == topics[:, None]).mean() > 0.98


def test_neighbours_on_the_map_are_neighbours_in_meaning(encoder, data):
    space = Neighbourhoods(encoder, read_examples(data / "banking77/test.csv")[0][::5])
    assert trustworthiness(space.vectors[space.points], laid_out(space)) > 0.95


@pytest.mark.parametrize("texts", [["one"], ["same"] * 30])
def test_one_place_is_still_a_map(encoder, texts):
    assert np.isfinite(layout(encoder, texts)).all()


def test_identical_rows_take_little_memory(encoder):
    layout(encoder, ["compiled"])
    tracemalloc.start()
    layout(encoder, ["the same row"] * 20_000)
    search(encoder, ["the same row"] * 1000, ["the same row"] * 20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # Adapting takes most of it, whatever the rows.


@pytest.fixture
def browser(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    for flag in [*flags.split(), "disable-component-update", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1300,800")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_shows_text_on_hover_and_it_stays_text(cli, browser):
    quoted = MARKUP.replace('"', '""')
    Path("<b>.csv").write_text(f'text,kind\n"{quoted}",<i>pets</i>\n,\nrates went up,bank\n')
    assert "2 of 3 rows" in cli("plot", "<b>.csv", "--color", "KIND").out
    browser.get(Path("<b>.map.html").resolve().as_uri())
    point_at(browser, 0).perform()
    assert text(browser, "tip").startswith(f"{MARKUP}\nrow 1 · <i>pets</i> · 1: ")
    assert browser.title == "<b>.csv"
    assert browser.find_elements("css selector", "img, i, b") == []
    assert text(browser, "about") == "All 2 rows that have words; 1 have none."
    browser.find_element("id", "find").send_keys("RATES")
    assert text(browser, "count") == "1 of 2 rows"
    assert browser.get_log("browser") == []


def test_filters_are_counted_listed_and_downloaded(cli, browser):
    long = "=SUM(1) " + "dog cat " * 200 + '"needle",\nend'
    random = np.random.default_rng(0)
    rows = [(" ".join(random.choice(TOPICS[n % 3].split(), 4)), n % 77) for n in range(300)]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), (long, 0), ("שלום עולם!", 1), *rows])
    cli("plot", "a.csv", "--color", "label")
    browser.get(Path("a.map.html").resolve().as_uri())
    buttons = browser.find_elements("css selector", "nav button")
    assert [each.text.split()[0] for each in buttons[:77]] == list(map(str, range(77)))
    buttons[1].send_keys(Keys.ENTER)
    assert (text(browser, "count"), text(browser, "active")) == (
        "5 of 302 rows",
        "Filter: label: 1",
    )
    assert (
        browser.find_element("css selector", "li div").value_of_css_property("direction") == "rtl"
    )
    browser.find_element("id", "all").click()
    browser.find_element("id", "find").send_keys("needle")
    browser.find_element("id", "download").click()
    deadline = time.monotonic() + 20
    while not Path("rows.csv").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    with Path("rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[:3] for row in csv.reader(file)] == [
            ["row", "text", "label"],
            ["1", f"'{long}", "0"],
        ]

    canvas = browser.find_element("tag name", "canvas")
    canvas.send_keys(Keys.ESCAPE, "+" * 30)
    assert browser.execute_script("return view.zoom") == 200
    canvas.send_keys("0")
    browser.find_element("id", "select").click()
    point_at(browser, 5, -4).click_and_hold().move_by_offset(8, 8).release().perform()
    assert text(browser, "active") == "Filter: the selection"
    assert "row 6 " in text(browser, "list")
    assert int(text(browser, "count").split()[0]) < 100
    assert browser.get_log("browser") == []


def test_a_sample_says_so_and_fits_a_phone(cli, browser):
    Path("old.txt").write_text("\n".join(f"{TOPICS[n % 3]} {n}" for n in range(50)))
    cli("plot", "old.txt", "--points", 20)
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.get(Path("old.map.html").resolve().as_uri())
    assert text(browser, "about").startswith("A sample of 20 of the 50 rows.")
    assert text(browser, "count") == "20 of 20 sampled rows"
    assert browser.execute_script("return [document.body.scrollWidth, canvas.clientWidth]") == [
        360,
        360,
    ]
    for kind, spread in (("touchStart", 20), ("touchMove", 60), ("touchEnd", 0)):
        fingers = [{"x": 180 + side * spread, "y": 350} for side in (-1, 1) if spread]
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert browser.execute_script("return view.zoom") == pytest.approx(3, rel=0.05)


def text(browser, name):
    return browser.find_element("id", name).text


def point_at(browser, index, shift=0):
    script = f"const {{x, y}} = canvas.getBoundingClientRect(); return [x, y, ...onScreen(points[{index}])]"
    left, top, x, y = browser.execute_script(script)
    actions = webdriver.ActionChains(browser)
    actions.w3c_actions.pointer_action.move_to_location(int(left + x + shift), int(top + y + shift))
    return actions
