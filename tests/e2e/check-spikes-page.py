"""Writes traces to the working directory, and uses their spikes pages as a reader would."""

import os
import subprocess
from pathlib import Path

from browser import Browser, Keys

HOSTILE = "</script><b>\"'&amp;<!--"
PIXEL = "return [...arguments[0].getContext('2d').getImageData(arguments[1], 12, 1, 1).data]"


def analyse(output, *arguments):
    subprocess.run(["perfmnt", "spikes", "-o", output, *arguments], check=True)
    return f"{output}/index.html"


def write(path, calls):
    Path(path).write_text("".join(f"0 {name} {a}\n1 {name} {b}\n" for name, a, b in calls))


def small_page():
    """240 buckets of 1 ms. The 121st has a spike of 600 us, during which another file flushes."""
    calls = [(HOSTILE, ms * 10**6, ms * 10**6 + 1000) for ms in range(240)]
    calls.insert(121, (HOSTILE, 120_200_000, 120_800_000))
    write("<i>a.txt", calls)
    write("b.txt", [("flush", 120_100_000, 120_900_000), ("flush", 239_999_000, 240_000_000)])
    return analyse("small", "-t", f"{HOSTILE}=500us", "<i>a.txt", "b.txt")


def shows(page, text, selector="main"):
    page.wait(lambda: text in page.text(selector))


def check_mouse(page):
    assert page.text(".row:nth-of-type(4) h3") == HOSTILE
    assert "left out" not in page.text()
    marked = [row.get_attribute("d").count("M") for row in page.find_all("path.marked")]
    assert marked == [1, 1, 0], marked

    page.hover(page.find_all(".histogram")[1])
    shows(page, "Bucket 121: 120.0 ms to 121.0 ms\n1 outlier, 1 over the threshold", "#tip")
    page.hover(page.find_all(".histogram")[1], click=True)
    shows(page, "Bucket 121 of 240")
    assert [h.text.split("txt")[0] for h in page.find_all(".file h3")] == ["<i>a.", "b."]
    assert HOSTILE in page.text(".legend") and "flush" in page.text(".legend")
    assert not page.find_all("h3 b, h3 i, .legend b, td b, td i")

    first, second = page.find_all("canvas")
    page.hover(first, y=4)
    shows(page, f"{HOSTILE}\n600 µs (600,000 ns): outlier, over the threshold", "#tip")
    page.hover(second, y=4)
    shows(page, "flush\n800 µs", "#tip")
    width = second.size["width"]
    idle, flush = (page.js(PIXEL, second, int(width * share)) for share in (0.05, 0.85))
    assert idle != flush and idle == page.js(PIXEL, second, int(width * 0.95))

    page.find("#later").click()
    shows(page, "Bucket 122 of 240")
    shows(page, "1 file with no call")
    page.find("#earlier-spike").click()
    shows(page, "Bucket 121 of 240")


def check_keyboard(page):
    page.press(Keys.TAB, Keys.TAB)
    chart = page.focused()
    page.press(Keys.HOME, Keys.RIGHT, Keys.ENTER)
    shows(page, "Bucket 121 of 240")
    for _ in range(12):
        if page.focused().tag_name != "canvas":
            page.press(Keys.TAB)
    page.press(Keys.LEFT)
    shows(page, "1.00 µs (1,000 ns)", "#tip")
    whole = page.text(".axis.sticky")
    page.press(Keys.ENTER)
    assert page.text(".axis.sticky") != whole
    page.press("0")
    assert page.text(".axis.sticky") == whole
    page.press(Keys.ESCAPE)
    shows(page, "Outliers over time")
    assert page.focused() == chart


def check_schemes(page):
    brightness = lambda: sum(page.js(PIXEL, page.find("canvas"), 100)[:3]) / 3
    assert brightness() > 200
    page.scheme("dark")
    page.wait(lambda: brightness() < 60)
    assert page.js("return getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"


def check_thinning(page):
    """A brief call that ran during the spike is drawn, though all the others are longer."""
    write("busy.txt", ((f"f{i % 250}", i * 10, i * 10 + 8) for i in range(60000)))
    write("spike.txt", [("f0", 700_000, 700_500), ("end", 239_999_999, 240_000_000)])
    write("near.txt", [("brief", 700_100, 700_101)])
    path = analyse("large", "busy.txt", "spike.txt", "near.txt")
    assert os.path.getsize(path) < 20e6

    page.open(path)
    shows(page, "in 1 of 240 buckets the timelines draw")
    shows(page, "Only 200 of 252 functions have a histogram")
    page.open(path, "#bucket=1")
    shows(page, "of this bucket's 60,002 calls were left out")
    shows(page, "near.txt1 call drawn")
    shows(page, "500 ns", "table")


with Browser() as browser:
    small = small_page()
    browser.open(small)
    check_mouse(browser)
    browser.open(small)
    check_keyboard(browser)
    browser.open(small, "#bucket=121")
    check_schemes(browser)
    check_thinning(browser)
