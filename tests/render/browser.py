"""Headless Chromium, for pages that a test has written."""

import os
from contextlib import contextmanager
from itertools import combinations

from tests.support import tool

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,860"
)


@contextmanager
def chromium(profile):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    # Chromium's sandbox does not start as root.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), f"--user-data-dir={profile}", *as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as driver:
        yield driver


def one(page, selector):
    return page.find_element("css selector", selector)


def each(page, selector, attribute="textContent"):
    script = "return [...document.querySelectorAll(arguments[0])].map((found) => found.%s)"
    return page.execute_script(script % attribute, selector)


def boxes(page, selector):
    """Each element's left, top, right and bottom on the screen."""
    found = each(page, selector, "getBoundingClientRect().toJSON()")
    return [(box["left"], box["top"], box["right"], box["bottom"]) for box in found]


def is_inside(inner, outer, slack=1):
    left, top, right, bottom = (a - b for a, b in zip(inner, outer, strict=True))
    return min(left, top, -right, -bottom) >= -slack


def collisions(found, slack=1):
    return [
        (a, b)
        for a, b in combinations(found, 2)
        if min(a[2], b[2]) - max(a[0], b[0]) > slack and min(a[3], b[3]) - max(a[1], b[1]) > slack
    ]
