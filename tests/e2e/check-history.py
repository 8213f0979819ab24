"""Checks the pages that history.bats has written. The argument is a label that looks like HTML."""

import sys

from browser import Browser, Keys


def tips(page, selector):
    return [mark.get_attribute("data-tip") for mark in page.find_all(selector)]


def centre(element):
    return element.rect["x"] + element.rect["width"] / 2


def check_step(page, hostile):
    page.open("step/history.html")
    assert page.text("h1") == "wall_seconds last changed at s-8: +20%", page.text("h1")
    row = page.text("#changes tbody")
    for part in "s-8", "1.00 s to 1.20 s", "c7..c8", "kernel 6.1.0 to 6.8":
        assert part in row, row
    assert page.find_all("#changes .bad") and not page.find_all("#changes .good")
    assert page.find_all("text.run")[0].text == "c1"

    dots = page.find_all("#results circle")
    assert len(dots) == 11
    (spike,) = tips(page, ".off-scale")
    assert spike.startswith("3.00 s (2.97 s to 3.03 s)\ns-5"), spike
    for mark in page.find(".change"), page.find("rect.host"):
        assert centre(dots[6]) < centre(mark) < centre(dots[7])
    assert dots[7].rect["y"] < dots[6].rect["y"]
    assert page.js("return document.documentElement.scrollWidth <= innerWidth")

    page.find("#results svg[tabindex]").send_keys(Keys.HOME)
    assert f"note {hostile}" in page.text("#tip"), page.text("#tip")


def main(hostile):
    with Browser() as page:
        for width, scheme in (1280, "light"), (390, "dark"):
            page.resize(width, 900, phone=width < 600)
            page.scheme(scheme)
            check_step(page, hostile)
        page.tap(page.find(".off-scale"), y=10)
        page.wait(lambda: page.text("#tip").startswith("3.00 s"))
        assert page.find("[data-name=Commits]").rect["x"] < 300
        page.open("old/history.html")
        assert page.text("h1") == "It takes 6 runs to find a change"
        assert "work=heavy: throughput_rps" in page.text("#results")
        page.open("long/history.html")
        assert page.text("h1") == "No change found in wall_seconds"
        assert [tip for tip in tips(page, "#results circle") if "long-777," in tip]


main(sys.argv[1])
