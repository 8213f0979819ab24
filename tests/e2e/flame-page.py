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
    # It has no width in the graph, so it is drawn below, at the same scale.
    assert frames(page)["goes"][1:] == (0.17, ["gone"]) and "Gone since the baseline" in page.text("#frames")
    page.hover(frames(page)["grows"][0])
    assert "baseline 1000 (33.33%), +399.00%" in page.text("#status")

    page.find("#widths").click()
    assert frames(page)["goes"][1:] == (0.33, ["gone"])
    page.find("#shares").click()
    assert frames(page)["stays"][2] == ["less1"] and frames(page)["main"][2] == ["same"]


def two_builds(page):
    draw("old", ["app-old;main;parse 1000", "app-old;main;solve 1000"])
    page.open(draw("new", ["app-new;main;parse 1010", "app-new;main;solve 2000"], "--diff", "old.folded"))
    assert frames(page)["parse"][2] == ["same"] and frames(page)["solve"][2] == ["more2"]


def names_from_top(page):
    stacks = ["main;Primes$$Lambda.test 100", "main;[libz.so.1] 200", "main;parse 300", "main;parse_line 400"]
    page.open(draw("names", stacks))
    for name, found in (
        ("Primes$$Lambda.test", "10.00% of all samples"),
        (" [libz.so.1] ", "20.00% of all samples"),
        ("[libm.so.6]", "0.00% of all samples"),
        ("parse", "30.00% of all samples; 70.00% with other matches"),
        ("^parse_|test$", "50.00% of all samples"),
    ):
        page.find("#search").click()
        page.press(Keys.ESCAPE, name)
        assert page.text("#found") == found, page.text("#found")


def templates_keyboard_and_back(page):
    text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    tree = f"std::_Rb_tree<{text}, std::pair<{text} const, int>, std::less<{text} > >"
    stacks = [f"main;{tree}::find({text} const&) const;std::operator< <char>({text} const&) 900"]
    page.open(draw("map", [*stacks, f"main;{tree}::_M_erase(std::_Rb_tree_node<int>*) 100"]))
    labels = page.js("return [...document.querySelectorAll('#frames text')].map(e => e.textContent)")
    assert "std::_Rb_tree<…>::find(std::__cxx11::basic_string<…> const&) const" in labels, labels
    assert "_M_erase" in labels, labels

    page.press(Keys.TAB, Keys.TAB, Keys.DOWN, Keys.DOWN)
    assert page.text("#status").startswith("900 samples")
    page.press(Keys.LEFT, Keys.ENTER)
    assert page.text("#status").startswith("100 samples") and len(frames(page)) == 3
    shared = page.driver.current_url.partition("#")[2]
    page.driver.back()
    page.wait(lambda: len(frames(page)) == 5)
    page.open("map.svg", f"#{shared}")
    assert len(frames(page)) == 3


def on_a_phone_at_night(page):
    page.resize(390, 800, phone=True)
    page.scheme("dark")
    page.open("after.svg")
    assert page.js("return innerWidth") == 390
    assert page.find("#page").value_of_css_property("fill") == "rgb(26, 30, 37)"
    parts = [part.rect for part in page.find_all("#heading, #controls > *, #status, #frames")]
    for i, a in enumerate(parts):
        assert a["x"] + a["width"] <= 391
        for b in parts[:i]:
            assert any(
                min(a[at] + a[size], b[at] + b[size]) - max(a[at], b[at]) <= 1
                for at, size in (("x", "width"), ("y", "height"))
            ), (a, b)
    page.tap(frames(page)["goes"][0])
    page.wait(lambda: page.text("#status") == "0 samples (0.00%), baseline 1000 (33.33%), gone: goes")
    page.wait(lambda: frames(page)["goes"][1] == 1)


with Browser() as browser:
    zoom_and_search(browser)
    diff(browser)
    two_builds(browser)
    names_from_top(browser)
    templates_keyboard_and_back(browser)
    on_a_phone_at_night(browser)
