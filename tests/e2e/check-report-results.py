"""Uses the reports that report.bats made of a matrix, a suite, servers and a run with failures."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

from browser import Browser, Keys
from selenium.webdriver.support.select import Select

LEVELS = [(level, size) for level in range(1, 7) for size in (4, 16, 64, 256)]


def each(page, selector, expression="e.textContent"):
    return page.js(f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)


def tips(page, selector):
    return each(page, f"{selector}[data-tip]", "e.dataset.tip")


def rows(page, section):
    cells = "Object.fromEntries([...e.children].map(cell => [cell.dataset.name, cell.textContent]))"
    return each(page, f"{section} tbody tr", cells)


def heading(page, name):
    return next(button for button in page.find_all("#results thead button") if button.text == name)


def all_within(page, selector):
    boxes = each(page, selector, "e.getBoundingClientRect()")
    width = page.js("return innerWidth")
    return boxes and all(box["width"] > 0 and box["left"] >= 0 and box["right"] <= width for box in boxes)


def shows_every_parameter(page):
    table = rows(page, "#results")
    assert [(int(row["compression_level"]), int(row["block_size_in_kibibytes"])) for row in table] == LEVELS
    assert all_within(page, "#results tbody .key, #results [data-name=verdict], #results [data-name=ratio]:not(:empty)")
    assert all_within(page, "#results svg text") and page.fits()
    labels = " ".join(each(page, "#ratios text.name")).replace("·", "").split()
    assert labels[: 2 * 23] == [str(number) for pair in LEVELS[1:] for number in pair], labels


def matrix(page):
    page.open("matrix/report.html")
    assert page.text("h1").startswith("the baseline, compression_level=1,block_size_in_kibibytes=4, is the best of 24")
    shows_every_parameter(page)
    assert "18 of 24 variants" in page.text("#counters")
    # Those that cost most are left out, wherever they stand in the spec.
    left_out = set(each(page, "#metrics option")) - set(each(page, "#counters option"))
    assert "compression_level=6,block_size_in_kibibytes=256" in left_out
    assert "compression_level=6,block_size_in_kibibytes=4" not in left_out

    assert len(page.find_all("#scan .curve")) == 4 and len(page.find_all("#scan .whisker")) == 24
    Select(page.find("#scan select")).select_by_visible_text("block_size_in_kibibytes")
    assert len(page.find_all("#scan .curve")) == 6
    # The cost is proportional to a size that grows by a factor, so both axes are logarithmic.
    first = each(page, "#scan .curve", "[...e.points].map(point => [point.x, point.y])")[0]
    for axis in 0, 1:
        steps = [b[axis] - a[axis] for a, b in zip(first, first[1:])]
        assert max(steps) - min(steps) < 1 and abs(steps[0]) > 30, first

    costs = lambda: [int(row["compression_level"]) * int(row["block_size_in_kibibytes"]) for row in rows(page, "#results")]
    unsorted = costs()
    heading(page, "mean").click()
    assert costs() == sorted(unsorted)
    page.press(Keys.ENTER)
    assert costs() == sorted(unsorted, reverse=True)
    heading(page, "block_size_in_kibibytes").click()
    assert [row["block_size_in_kibibytes"] for row in rows(page, "#results")][::6] == ["4", "16", "64", "256"]


def saves_a_chart(page):
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path.cwd())})
    page.find("#scan .save").click()
    saved = Path("cost-by-block_size_in_kibibytes.svg")
    page.wait(lambda: saved.exists() and saved.stat().st_size)
    picture = ElementTree.parse(saved).getroot()
    assert "compression_level=6" in picture.itertext()
    assert len({line.get("stroke") for line in picture.findall(".//{*}polyline")}) == 6
    assert "var(" not in saved.read_text() and "<script" not in saved.read_text()


def back_keeps_the_choice(page):
    page.open("matrix/report.html")
    Select(page.find("#results select")).select_by_visible_text("wall_seconds")
    Select(page.find("#counters select")).select_by_index(2)
    before = page.text("main")
    page.find("nav a[href='#about']").click()
    page.driver.get(Path("failing/report.html").resolve().as_uri())
    page.driver.back()
    page.driver.back()
    page.wait(lambda: page.text("main") == before)
    page.driver.refresh()
    assert page.text("main") == before
    for section in "#results", "#samples":
        assert Select(page.find(f"{section} select")).first_selected_option.text == "wall_seconds"
    assert rows(page, "#results")[0]["mean"].endswith("s")


def on_a_phone(page):
    page.resize(390, 800, phone=True)
    page.scheme("dark")
    page.open("matrix/report.html")
    shows_every_parameter(page)
    page.tap(page.find_all("#ratios .dot")[2], x=12)
    page.wait(lambda: page.text("#tip").startswith("compression_level=1,block_size_in_kibibytes=256\n6"))
    assert all_within(page, "#tip")
    page.tap(page.find("#results h2"))
    page.wait(lambda: page.text("#tip") == "")
    page.resize(1280, 900)
    page.scheme("light")


def mailed_and_printed(page):
    page.open("matrix/report.html")
    page.wait(lambda: page.find_all(".has-files"))
    assert page.find_all("#about a[href=summary]")
    page.open(shutil.copy("matrix/report.html", "mailed.html"))
    page.wait(lambda: page.find_all(".alone"))
    assert all(target.startswith("#") for target in each(page, "a[href]", "e.getAttribute('href')"))

    page.resize(718, 1000)
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert all(each(page, ".scroll", "e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"))
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    page.resize(1280, 900)


def failures(page):
    page.open("failing/report.html")
    assert page.text(".state.warn") == "done, but 12 of 24 iterations failed"
    steady, flaky, never = rows(page, "#results")
    # 1000 and 1200, times 2 to the power of 2.5 in the first four rounds, and of 4.5 in all.
    assert flaky["verdict"] == "higherin the 4 rounds that both have (geomeans 6,788 and 5,657)", flaky
    assert (steady["geomean"], flaky["failed"]) == ("22,627", "4")
    assert (never["variant"], never["n"], never["mean"], never["failed"]) == ("never", "0", "NA", "8")
    assert "1 variant with no sample" in page.text("#samples")


def suite(page):
    page.open("suite/report.html")
    assert [tip.split(" (")[0] for tip in tips(page, "#ratios .dot")] == [
        "new,work=parse\n1.000x",
        "new,work=sort\n2.000x",
        "new,work=<b>\n0.500x",
        "geometric mean of 3: new\n1.000x",
    ], tips(page, "#ratios .dot")
    assert each(page, "#ratios text.name")[:4] == ["parse", "sort", "<b>", "geometric mean"]
    assert page.text("#gate .state") == "fail" and "gate: fail" in page.text("header")
    worst = rows(page, "#gate")[0]
    assert [worst[key] for key in ("variant", "outcome", "limit", "measured")] == ["new,work=sort", "fail", "10%", "2.00x"]


def servers(page):
    page.open("servers/report.html")
    looks = each(page, "#pulses .curve", "getComputedStyle(e).stroke + getComputedStyle(e).strokeDasharray")
    assert len(set(looks)) == 12 and "n=12, pulse 2 (full)\n1,200/s" in tips(page, "#pulses ")
    assert len(page.find_all("#counters option")) == 12

    page.open("pulses/report.html")
    (band,) = each(page, "#pulses .band", "e.getBoundingClientRect()")
    dots = each(page, "#pulses .dot", "e.getBoundingClientRect()")
    assert [band["left"] < dot["x"] + dot["width"] / 2 < band["right"] for dot in dots] == [False] * 67 + [True] * 3
    assert len(page.find_all("#memory .chart:first-child .band.measured")) == 1
    # The three samples are 16, 256 and 4096, so their interval reaches far below 0.
    assert not [label for label in each(page, "#samples text, #pulses text") if label.startswith("-")]


def rates(page):
    page.open("rates/report.html")
    latencies = "#rates .chart:first-child "
    assert tips(page, latencies + ".dot")[:2] == [
        "cap=200\n50.0 ms at 100/s\nheld in 1 of 1 iteration",
        "cap=200\n200 ms at 200/s\nheld in 1 of 1 iteration",
    ]
    assert [tip.split("\n")[:2] for tip in tips(page, latencies + ".hollow")] == [
        ["cap=200", "800 ms at 400/s"],
        ["cap=200", "3.20 s at 800/s"],
        ["cap=400", "1.60 s at 800/s"],
    ]


def duet(page):
    page.open("duet/report.html")
    assert "These are duets" in page.text("#results")
    assert rows(page, "#results")[1]["verdict"].endswith("rounds that took turns (geomeans 200 and 100)")
    Select(page.find("#results select")).select_by_visible_text("wall_seconds")
    assert rows(page, "#results")[1]["verdict"] == "NA" and not page.find_all("#ratios")


def harness(page):
    page.open("harness/report.html")
    table = rows(page, "#benchmarks")
    (slower,) = [row for row in table if row["verdict"] == "higher"]
    assert len(table) == 50 and "Case7" in slower["benchmark"]
    assert (slower["baseline"], slower["mean"]) == ("700 ns", "1.40 µs")
    assert tips(page, "#benchmarks .dot")[0].startswith("BenchmarkCase7\n2.00")
    assert "the 20 highest and the 20 lowest of 50" in page.text("#benchmarks")


def why(page):
    page.open("why/report.html")
    text = Path("why/why").read_text().splitlines()
    assert page.text("#why .finding") == text[0]
    assert len(page.find_all("#why > .causes li")) == text.index("") - 1
    table = [line.split("\t") for line in Path("why/tables/why.tsv").read_text().splitlines()[1:]]
    drawn = {tuple(tip.split(":")[0].split("\n")) for tip in tips(page, "#why rect")}
    assert drawn == {(row[0], row[1]) for row in table if float(row[4]) > 0}
    # Each bar is as long as its variant's rows add up to.
    lengths = [0, 0]
    for tip, width in each(page, "#why rect[data-tip]", "[e.dataset.tip, e.width.baseVal.value]"):
        lengths[tip.startswith("centiseconds=5")] += width
    totals = [sum(float(row[4]) for row in table if row[0] == f"centiseconds={n}") for n in (1, 5)]
    assert abs(lengths[0] / lengths[1] - totals[0] / totals[1]) < 0.01

    page.find("#profiles a").click()
    page.wait(lambda: page.driver.current_url.endswith("/profiles/centiseconds%3D5/diff.svg"))
    assert " microseconds, against " in page.text("#status")


with Browser() as browser:
    for check in matrix, saves_a_chart, back_keeps_the_choice, on_a_phone, mailed_and_printed:
        check(browser)
    for check in failures, suite, servers, rates, duet, harness:
        check(browser)
    if Path("why").exists():
        why(browser)
