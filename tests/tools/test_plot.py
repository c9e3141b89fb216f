import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver

from sentstat import search
from sentstat.tools.plot import layout

TOPICS = [
    "dog cat puppy kitten pet vet",
    "bank loan money credit debt fee",
    "rain snow wind storm fog hail",
]
MARKUP = "</script><img src=x onerror=\"document.title='run'\"> $title <!-- dog"


def test_texts_of_a_topic_land_together(encoder):
    random, topics = np.random.default_rng(0), np.arange(150) % 3
    places = layout(
        encoder, [" ".join(random.choice(TOPICS[topic].split(), 3)) for topic in topics]
    )
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    assert (topics[distances.argsort(1)[:, 1:6]] == topics[:, None]).mean() > 0.98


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
    assert peak < 150e6


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    for flag in [*flags.split(), "disable-component-update", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_shows_text_on_hover_and_it_stays_text(cli, browser):
    quoted = MARKUP.replace('"', '""')
    Path("<b>.csv").write_text(f'text,kind\n"{quoted}",<i>pets</i>\n,\nrates went up,bank\n')
    assert "2 of 3 rows" in cli("plot", "<b>.csv", "--color", "KIND").out
    browser.get(Path("<b>.map.html").resolve().as_uri())
    x, y = browser.execute_script("return [points[0].left + canvas.offsetLeft, points[0].top]")
    actions = webdriver.ActionChains(browser)
    actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
    actions.perform()
    assert browser.find_element("id", "tip").text == f"{MARKUP}\n\nrow 1, <i>pets</i>"
    assert browser.title == "<b>.csv"
    assert browser.find_elements("css selector", "img, i, b") == []
    browser.find_element("id", "find").send_keys("RATES")
    assert browser.find_element("id", "count").text == "1 of 3 rows"
    assert browser.get_log("browser") == []
