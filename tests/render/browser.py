"""Headless Chromium, for pages that a test has written."""

import os
from contextlib import contextmanager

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
