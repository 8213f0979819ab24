"""Writes traces to the working directory, and uses their spikes pages as a reader would."""

import os
import subprocess
from pathlib import Path
from urllib.parse import parse_qs

from browser import Browser, Keys

HOSTILE = "</script><b>\"'&amp;<!--"
MS = 10**6
SPIKE = (100_840_000, 111_640_000)
AXIS = "return document.querySelector('.axis.sticky').textContent"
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
    page.wait(lambda: text in page.js("return document.querySelector(arguments[0]).innerText", selector))


def check_mouse(page):
    assert page.find_all(".row h3")[1].text == HOSTILE
    assert "left out" not in page.text()
    marked = [row.get_attribute("d").count("M") for row in page.find_all("path.marked")]
    assert marked == [1, 1, 0], marked

    page.hover(page.find_all(".histogram")[1])
    shows(page, "Bucket 121: 120.0 ms to 121.0 ms\n1 outlier, 1 over the threshold", "#tip")
    page.hover(page.find_all(".histogram")[1], click=True)
    shows(page, "120.0 ms to 121.0 ms", "h1")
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
    shows(page, "121.0 ms to 122.0 ms", "h1")
    shows(page, "1 file with no call")
    page.find("#earlier-spike").click()
    shows(page, "120.0 ms to 121.0 ms", "h1")


def check_keyboard(page):
    page.press(Keys.TAB * 3)
    chart = page.focused()
    page.press(Keys.HOME, Keys.RIGHT, Keys.ENTER)
    shows(page, "120.0 ms to 121.0 ms", "h1")
    for _ in range(12):
        if page.focused().tag_name != "canvas":
            page.press(Keys.TAB)
    page.press(Keys.LEFT)
    shows(page, "1.00 µs (1,000 ns)", "#tip")
    whole = page.js(AXIS)
    page.press(Keys.ENTER)
    page.wait(lambda: page.js(AXIS) != whole)
    page.press("0")
    page.wait(lambda: page.js(AXIS) == whole)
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
    shows(page, "calls of the buckets in view were left out")
    shows(page, "near.txt1 call drawn")
    shows(page, "500 ns", "table")


def view(page):
    """The span that the address names, in nanoseconds."""
    values = parse_qs(page.driver.current_url.partition("#")[2])
    return int(values["from"][0]), int(values["to"][0])


def crowded_page():
    """An insert of 10.8 ms among 1 ms buckets, beside a busy thread and eight that only wait."""
    for i in range(8):
        write(f"idle{i}.txt", [("wait", 0, 240 * MS)])
    write("server.txt", [("evict", 100 * MS + i * 100_000, 100 * MS + i * 100_000 + 50_000) for i in range(150)])
    write("writer.txt", [("insert", i * 1000, i * 1000 + 500) for i in range(2000)] + [("insert", *SPIKE)])
    slow = (50, 250, 450)
    write("equal.txt", [("get", i * 400_000, i * 400_000 + (400_000 if i in slow else 900)) for i in range(500)])
    template = "f<" + "x" * 1200 + "%s" + "y" * 1200 + ">"
    write("names.txt", [(template % "A", 0, 9), (template % "B", 10, 19), ("z" * 400 + "1", 20, 29), ("z" * 400 + "2", 30, 39)])
    Path("stuck.txt").write_text(f"0 lock {90 * MS}\n")
    names = [f"idle{i}" for i in range(8)] + ["equal", "names", "server", "stuck", "writer"]
    return analyse("crowded", *(f"{name}.txt" for name in names))


def row_of(page, name):
    return next(row for row in page.find_all(".row:has(.worst)") if row.text.startswith(f"{name}\n"))


def check_worst_calls(page, path):
    page.open(path)
    headings = [heading.text for heading in page.find_all(".row h3")]
    assert len(set(headings)) == len(headings) == 9
    # Equal calls are not above their percentile, so none of these is an outlier.
    get = row_of(page, "get")
    assert [a.text for a in get.find_elements("css selector", "a")] == ["400 µs"] * 3
    assert len(get.find_elements("css selector", ".worst")) == 3
    shows(page, "lock\t90.00 ms\tstuck.txt", "#unfinished")

    row_of(page, "insert").find_element("css selector", "a").click()
    shows(page, "Calls by stack depth")
    start, end = view(page)
    assert start < SPIKE[0] and SPIKE[1] < end < start + 20 * MS
    assert [h.text.split(".")[0] for h in page.find_all(".file h3")][:3] == ["writer", "server", "equal"]
    assert page.find_all("canvas")[2].rect["y"] < 900
    page.hover(page.find_all("canvas")[-1], y=4)
    shows(page, "lock\nstill open", "#tip")

    page.find("#in").click()
    page.wait(lambda: view(page)[1] - view(page)[0] == (end - start) // 2)
    page.wait(lambda: page.text("h1").startswith("102."))
    zoomed, shared = page.text("main"), page.driver.current_url.partition("#")[2]
    page.driver.back()
    page.wait(lambda: view(page) == (start, end))
    page.open(path, f"#{shared}")
    assert page.text("main") == zoomed and "of idle0.txt and others" in page.driver.title

    # The address of a bucket is widened to its spike.
    page.open(path, "#bucket=101")
    assert view(page)[0] == 100 * MS and view(page)[1] > SPIKE[1]


def check_phone(page, path):
    page.resize(390, 800, phone=True)
    page.open(path)
    assert page.fits()
    page.tap(row_of(page, "insert").find_element("css selector", "a"))
    page.wait(lambda: page.find_all("#spikes"))
    lines = """return [...document.querySelectorAll('#spikes td')].map(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return new Set([...range.getClientRects()].map(box => box.top)).size; })"""
    assert set(page.js(lines)) == {1} and page.fits()
    page.tap(page.find("canvas"), y=4)
    shows(page, "insert\n10.8 ms", "#tip")


with Browser() as browser:
    small = small_page()
    browser.open(small)
    check_mouse(browser)
    browser.open(small)
    check_keyboard(browser)
    browser.open(small, "#bucket=121")
    check_schemes(browser)
    check_thinning(browser)
    crowded = crowded_page()
    check_worst_calls(browser, crowded)
    check_phone(browser, crowded)
