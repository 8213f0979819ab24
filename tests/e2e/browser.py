"""Headless Chromium, for tests of the pages that perfmnt writes.

    with Browser() as page:
        page.open("report.html")
        page.find("#first").click()
        page.press(Keys.ENTER)
        assert "done" in page.text()

Opening a page, and leaving the block, fail after any console error or any request for something
that is not a local file. As a program it does just that, and can take a screenshot.
"""

import argparse
import base64
import json
import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

__all__ = ["Browser", "Keys"]

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    # A page's request is still logged, but no name or address resolves.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
LOCAL_SCHEMES = ("file:", "data:", "blob:", "about:", "chrome:")


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    raise FileNotFoundError(f"{names[0]} is not on PATH")


class Browser:
    """`driver` is Selenium's own object, for whatever is not offered here."""

    def __init__(self, width=1280, height=900):
        # With the driver's path given Selenium fetches nothing; these make sure of it.
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        self.profile = tempfile.TemporaryDirectory(
            prefix="perfmnt-browser.", ignore_cleanup_errors=True
        )
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium", "chromium-browser")
        for flag in FLAGS + [f"--user-data-dir={self.profile.name}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        self.resize(width, height)
        self.scheme("light")

    def __enter__(self):
        return self

    def __exit__(self, kind, value, traceback):
        try:
            # After a failed assertion too: a script error is then its likeliest cause.
            self.check()
        finally:
            self.driver.quit()
            self.profile.cleanup()

    def open(self, path, fragment=""):
        """Loads a local file afresh, and returns the seconds until its load event had ended."""
        self.driver.get("about:blank")
        self.driver.get(Path(path).resolve(strict=True).as_uri() + fragment)
        self.check()
        loaded = "return performance.getEntriesByType('navigation')[0].loadEventEnd"
        return self.wait(lambda: self.js(loaded)) / 1000

    def check(self):
        """Fails on the console errors and network requests since the last check."""
        faults = [
            f"console: {entry['message']}"
            for entry in self.driver.get_log("browser")
            if entry["level"] == "SEVERE"
        ]
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] in ("Network.requestWillBeSent", "Network.webSocketCreated"):
                url = event["params"].get("request", event["params"])["url"]
                if not url.startswith(LOCAL_SCHEMES):
                    faults.append(f"request: {url}")
        assert not faults, "\n".join(faults)

    def scheme(self, name):
        """Prefers the "light" or the "dark" colour scheme."""
        feature = {"name": "prefers-color-scheme", "value": name}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})

    def resize(self, width, height, phone=False):
        """A phone has a touch screen, and obeys a page's viewport."""
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})

    def fits(self):
        """Whether the page needs no scrolling sideways."""
        return self.js("return visualViewport.scale === 1 && document.documentElement.scrollWidth <= innerWidth")

    def screenshot(self, path, whole=True):
        """Writes a PNG of the whole page, or only of the window."""
        request = {}
        if whole:
            size = self.driver.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
            request = {"captureBeyondViewport": True, "clip": {**size, "scale": 1}}
        shot = self.driver.execute_cdp_cmd("Page.captureScreenshot", request)
        Path(path).write_bytes(base64.b64decode(shot["data"]))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector=":root"):
        """What a reader sees in an element."""
        return self.find(selector).text

    def js(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def focused(self):
        return self.driver.switch_to.active_element

    def press(self, *keys):
        """Types into whatever has the focus."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def hover(self, element, x=0, y=0, click=False):
        """Points at an element, @x and @y pixels from its centre."""
        self.js("arguments[0].scrollIntoView({block: 'nearest'})", element)
        actions = ActionChains(self.driver, duration=0).move_to_element_with_offset(element, x, y)
        (actions.click() if click else actions).perform()

    def tap(self, element, x=0, y=0):
        """Touches an element, @x and @y pixels from its centre."""
        box = self.js(
            "arguments[0].scrollIntoView({block: 'center'}); return arguments[0].getBoundingClientRect()",
            element,
        )
        point = {"x": box["x"] + box["width"] / 2 + x, "y": box["y"] + box["height"] / 2 + y}
        for kind, points in ("touchStart", [point]), ("touchEnd", []):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def wait(self, condition, seconds=30):
        """The first true value of @condition()."""
        return WebDriverWait(self.driver, seconds, 0.02).until(lambda _: condition())


def main():
    parser = argparse.ArgumentParser(description="Checks a local page, and prints its text.")
    parser.add_argument("page", help="a file, with an optional #fragment")
    parser.add_argument("screenshot", nargs="?", help="a PNG file to write")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1280)
    arguments = parser.parse_args()
    path, mark, fragment = arguments.page.partition("#")
    with Browser(width=arguments.width) as page:
        page.scheme("dark" if arguments.dark else "light")
        page.open(path, mark + fragment)
        print(page.text())
        if arguments.screenshot:
            page.screenshot(arguments.screenshot)


if __name__ == "__main__":
    main()
