"""One browser for all the tests of what is drawn."""

import itertools

import pytest

from tests.render.browser import chromium


@pytest.fixture(scope="session")
def show(tmp_path_factory):
    """Open some HTML on a screen of some size. Nothing may be logged to the console."""
    folder, names = tmp_path_factory.mktemp("pages"), itertools.count()
    with chromium(folder / "profile") as browser:

        def opened(html, width=1280, height=760):
            path = folder / f"{next(names)}.html"
            path.write_text(html, "utf-8")
            screen = {"width": width, "height": height, "mobile": width < 500}
            browser.execute_cdp_cmd(
                "Emulation.setDeviceMetricsOverride", screen | {"deviceScaleFactor": 1}
            )
            browser.get(path.as_uri())
            assert browser.get_log("browser") == []
            return browser

        yield opened
        assert browser.get_log("browser") == []
