"""What report.bats looks for in the pages of the runs that it made in this directory."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

from browser import Browser, Keys

HOSTILE = sys.argv[1]
COVERED = """return [...document.querySelectorAll('#tenancy .stay')].filter(stay => {
    if (stay.width.baseVal.value < 6) return false;
    stay.scrollIntoView({block: 'nearest'});
    const box = stay.getBoundingClientRect();
    return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) !== stay; })"""


def attributes(page, selector, name):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.getAttribute(arguments[1]))"
    return page.js(script, selector, name)


def sections(page):
    return attributes(page, "section", "id")


def tips(page, selector):
    return attributes(page, f"{selector}[data-tip]", "data-tip")


def rows(run, table):
    return [line.split("\t") for line in Path(run, "tables", table).read_text().splitlines()[1:]]


def opens_with_its_verdict(page, run):
    page.open(f"{run}/report.html")
    verdict = Path(run, "summary").read_text().splitlines()[0]
    assert page.text("h1").splitlines()[0] == verdict, page.text("h1")
    if Path(run, "warnings").read_text():
        assert sections(page)[0] == "warnings"
    assert not page.js("return /NaN|undefined|Infinity/.test(document.querySelector('main').innerHTML)")
    anchors = [f"#{name}" for name in sections(page)]
    for target in attributes(page, "a", "href"):
        assert target in anchors or Path(run, unquote(target)).is_file(), target


def shows_a_server(page):
    opens_with_its_verdict(page, "server")
    assert {"samples", "pulses", "metrics", "memory", "tenancy"} <= set(sections(page))
    assert not {"profiles", "spikes", "failures"} & set(sections(page))
    # The load prints 1000 times the pulse, plus the iteration.
    expected = {
        f"{variant}, iteration {number}\n2,00{number}/s"
        for number, variant, *_ in rows("server", "iterations.tsv")
    }
    assert set(tips(page, "#samples .sample")) == expected
    assert any(tip.startswith("size=2, pulse 1 (full)\nmean of 2: 1,00") for tip in tips(page, "#pulses "))
    assert "jit_cpu_seconds by pulse" in page.text("#pulses")


def works_by_keyboard(page):
    page.press(Keys.TAB * 2, Keys.ENTER, Keys.TAB)
    page.press("wall_s", Keys.TAB, Keys.ARROW_RIGHT)
    assert page.text("#tip").startswith("size=1, iteration"), page.text("#tip")
    assert page.text("#tip").endswith((" ms", " s"))
    page.press(Keys.END)
    assert page.text("#tip").startswith("size=2\nmean of 2")
    page.press(Keys.ESCAPE)
    assert page.text("#tip") == ""


def follows_the_theme_and_the_width(page):
    def red(name):
        return int(page.find("body").value_of_css_property(name).split("(")[1].split(",")[0])

    assert red("background-color") > 200 and red("color") < 60
    page.scheme("dark")
    assert red("background-color") < 60 and red("color") > 200
    page.resize(400, 800)
    page.wait(lambda: page.js("return document.documentElement.scrollWidth <= innerWidth"))
    page.resize(1280, 900)


def shows_threads_as_text(page):
    opens_with_its_verdict(page, "threads")
    assert "samples" not in sections(page) and "pulses" not in sections(page)
    assert HOSTILE in page.text("header") and not page.find_all("code b, #tenancy b")
    measured = next(row[0] for row in rows("threads", "iterations.tsv") if row[3] == "measured")
    stays = [row for row in rows("threads", "stays.tsv") if row[0] == measured]
    assert len(tips(page, "#tenancy .stay")) == len(stays)
    if stays:
        assert len({row[1] for row in stays}) > 12 and not page.js(COVERED)
        assert HOSTILE in page.text("#tenancy table")
        for cpu in {row[2] for row in stays}:
            assert f"CPU {cpu}" in page.text("#tenancy svg") and f"CPU {cpu}" in page.text("#counters")
    assert f"iterations/{measured}/spikes/index.html" in attributes(page, "#spikes a", "href")
    if list(Path("threads").glob("iterations/*/profile/all.svg")):
        page.wait(lambda: page.js("return document.querySelector('#profiles img')?.height > 100"))
        page.find("#profiles a").click()
        page.wait(lambda: page.driver.current_url.endswith("/profiles/default/all.svg"))
    page.open(f"threads/iterations/{measured}/spikes/index.html", "#bucket=1")
    assert page.driver.title == f"Latency spikes of threads, default, iteration {measured} - perfmnt"


def shows_a_failure(page):
    opens_with_its_verdict(page, "failed")
    assert page.text(".state") == "failed"
    assert "status 3" in page.text("#failures") and HOSTILE in page.text("header")
    assert "samples" not in sections(page) and "metrics" not in sections(page)


def states_a_peak_between_samples(page):
    opens_with_its_verdict(page, "brief")
    assert "RSS of all processes" in page.text("#memory")
    stated = re.search(r"RSS reached ([0-9.]+) MiB", page.text("#memory"))
    assert 64 <= float(stated[1]) < 80, stated


with Browser() as browser:
    shows_a_server(browser)
    works_by_keyboard(browser)
    follows_the_theme_and_the_width(browser)
    shows_threads_as_text(browser)
    shows_a_failure(browser)
    states_a_peak_between_samples(browser)
