"""Reads pages of the manual for manual.bats, which describes the markers.

Usage: manual.py script PAGE       prints a page's shell examples as one script
       manual.py ini DIR PAGE...   writes each ini block to DIR/PAGE-LINE.ini or .conf
       manual.py links PAGE...     prints the links that lead nowhere
       manual.py code PAGE...      prints all that is set as code
       manual.py untested PAGE...  prints the blocks that may hold a command which nothing runs
"""

import re
import shlex
import sys
from collections import namedtuple
from pathlib import Path

Block = namedtuple("Block", "line language text markers")

MARKERS = ("not tested", "tested by", "needs", "setup", "file", "fails")
BLOCK = re.compile(r"^((?:<!--.*-->\n+)*)( *)```(\w*)\n((?:.*\n)*?)\2```$", re.M)
# A prompt, one of our programs, or a word with an option after it.
COMMAND_LINE = re.compile(r"^(\$ |sudo |perfmnt |scripts/|[a-z][\w-]* --?[a-z])", re.M)
COMMAND_KEY = re.compile(r"^(command|publish|symbols) *:?=", re.M)


def blocks(page):
    text = page.read_text()
    for match in BLOCK.finditer(text):
        line = text.count("\n", 0, match.end(1)) + 1
        markers = re.findall(r"<!-- *(.*?): *(.*?) *-->", match[1])
        if len(markers) != match[1].count("<!--") or any(
            name not in MARKERS or not value for name, value in markers
        ):
            sys.exit(f"{page}:{line}: a marker is NAME: TEXT, and NAME one of {MARKERS}")
        body = re.sub(f"(?m)^{match[2]}", "", match[4])
        yield Block(line, match[3], body, markers)


def marked(block, name):
    return [value for key, value in block.markers if key == name]


def is_excused(block):
    return bool(marked(block, "not tested") + marked(block, "tested by"))


def prose(page):
    return BLOCK.sub("", page.read_text())


def with_private_paths(text):
    text = re.sub(r"(?<![\w~./}-])~?/perfmnt\b(?!\.)", "@MNT@", text)
    return text.replace("/var/lib/perfmnt", "@STORE@")


def is_config(block):
    return bool(re.search(r"(?m)^\[(access|monitor)\]", block.text))


def whole_spec(block):
    """An ini block, with what it needs to be a spec if it shows only a part of one."""
    text = block.text
    head = re.split(r"(?m)^\[(?!run\])", text)[0]
    if not re.search(r"(?m)^(command|attach|scope) *:?=", head):
        text = "command = true\n" + text
        if "[load" in text and "[server]" not in text:
            text += "[server]\nready = .\n"
    return text


def commands(block):
    if marked(block, "file"):
        (name,) = marked(block, "file")
        return [f"printf %s {shlex.quote(block.text)} >{shlex.quote(name)}"]
    if is_excused(block):
        return []
    if block.language == "ini" and COMMAND_KEY.search(block.text):
        return [f"run_once {shlex.quote(whole_spec(block))}"]
    if block.language != "sh":
        return []
    if marked(block, "fails"):
        return ["set +e", block.text, "set -e", "expect_failure"]
    return [block.text, "expect_success"]


def script(page):
    for block in blocks(Path(page)):
        steps = marked(block, "setup") + commands(block)
        if steps:
            needs = " ".join(marked(block, "needs"))
            print(f"if start_block {block.line} {needs}; then")
            print(with_private_paths("\n".join(steps)))
            print("fi")


def ini(directory, *pages):
    for page in map(Path, pages):
        for block in blocks(page):
            if block.language == "ini":
                text, suffix = (block.text, "conf") if is_config(block) else (whole_spec(block), "ini")
                Path(directory, f"{page.stem}-{block.line}.{suffix}").write_text(text)


def anchors(page):
    """As GitHub makes them of headings."""
    for heading in re.findall(r"(?m)^#+ +(.*)", prose(page)):
        yield re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def links(*pages):
    for page in map(Path, pages):
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                print(f"{page.name}: {link}")


def code(*pages):
    for page in map(Path, pages):
        print(*re.findall(r"`([^`]+)`", prose(page)), sep="\n")
        print(*(block.text for block in blocks(page) if block.language != "sh"), sep="\n")


def untested(*pages):
    root = Path(__file__).parents[2]
    for page in map(Path, pages):
        for block in blocks(page):
            where = f"{page.name}:{block.line}"
            for test in marked(block, "tested by"):
                if not (root / test).is_file():
                    print(f"{where}: there is no {test}")
            if is_excused(block) or block.language in ("sh", "ini"):
                continue
            if block.language != "text" or COMMAND_LINE.search(block.text):
                print(f"{where}: make it an sh block, or say why it is not tested")


if __name__ == "__main__":
    jobs = (script, ini, links, code, untested)
    {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
