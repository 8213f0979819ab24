"""Draws flame graphs in the working directory, and uses them as a person would."""

import subprocess
from pathlib import Path

from browser import Browser, Keys

HOSTILE = "<script>throw 1</script>&amp]]><b x='\"'>"


def draw(name, stacks, *options):
    Path(f"{name}.folded").write_text("".join(f"{line}\n" for line in stacks))
    with open(f"{name}.svg", "wb") as picture:
        subprocess.run(["perfmnt", "flame", *options, f"{name}.folded"], stdout=picture, check=True)
    return f"{name}.svg"


def frames(page):
    """From a name to its element, its share of the width, and its classes."""
    rows = page.js(
        """const whole = document.documentElement.getBoundingClientRect().width;
        return [...document.querySelectorAll('#frames > svg')].map(frame => [
            frame.querySelector('title').textContent.split('\\n')[0], frame.querySelector('rect'),
            frame.querySelector('rect').getBBox().width / whole, [...frame.classList]])"""
    )
    return {name: (element, round(share, 2), classes) for name, element, share, classes in rows}


def zoom_and_search(page):
    stacks = [
        "main;solve;step_[j];solve 30000",
        "main;solve 19990",
        "main;rare;tiny 10",
        "main;read;rare2;tiny 10",
        "main;read 24990",
        f"main;{HOSTILE} 25000",
    ]
    page.open(draw("plain", stacks, "--title", HOSTILE))
    assert page.js("return document.getElementById('heading').textContent") == HOSTILE
    assert frames(page)[HOSTILE][1] == 0.25
    assert HOSTILE in page.js("return document.getElementById('frames').textContent")
    assert len(page.find_all("script")) == 1 and not page.find_all("b")
    assert frames(page)["step"][1] == 0.3 and "tiny" not in frames(page)

    page.hover(frames(page)["step"][0])
    assert page.text("#status") == "30000 samples (30.00%): step"
    page.hover(frames(page)["step"][0], click=True)
    assert frames(page)["step"][1] == 1 and "read" not in frames(page)
    assert "caller" in frames(page)["main"][2]
    page.find("#reset").click()
    assert frames(page)["step"][1] == 0.3

    # A sample counts once, though it has two matching frames.
    page.press("/", "SOL|sol")
    assert page.text("#found") == "49.99% of all samples"
    assert "match" in frames(page)["solve"][2] and "match" not in frames(page)["read"][2]
    # So does one in a frame that is too narrow to be drawn.
    page.press(Keys.ESCAPE, "tiny")
    assert page.text("#found") == "0.02% of all samples"
    page.press(Keys.ESCAPE, "step(")
    assert page.text("#found") == "0.00% of all samples"
    page.press(Keys.ESCAPE)
    assert page.text("#found") == ""


def diff(page):
    draw("before", ["main;grows 1000", "main;stays 1000", "main;goes 1000"])
    picture = draw("after", ["main;grows 4990", "main;stays 1010"], "--diff", "before.folded")
    assert '<svg class="more2"' in Path(picture).read_text()
    page.open(picture)
    assert frames(page)["grows"][2] == ["more2"] and frames(page)["stays"][2] == ["same"]
    assert "goes" not in frames(page)
    page.hover(frames(page)["grows"][0])
    assert "baseline 1000 (33.33%), +399.00%" in page.text("#status")

    page.find("#widths").click()
    assert frames(page)["goes"][1:] == (0.33, ["less2"])
    page.find("#shares").click()
    assert frames(page)["stays"][2] == ["less1"] and frames(page)["main"][2] == ["same"]


with Browser() as browser:
    zoom_and_search(browser)
    diff(browser)
