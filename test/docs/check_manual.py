"""Checks the manual's links, flags, list of pages and figures: check_manual.py ROOT"""

import functools
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(sys.argv[1]).resolve()
FENCED = re.compile(r"^ *```.*?^ *```", re.M | re.S)
INLINE = re.compile(r"(`+)(.+?)\1", re.S)


@functools.cache
def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    plain = (re.sub(r"\]\(.*?\)|[^\w -]", "", heading) for heading in headings)
    counts = Counter(heading.lower().replace(" ", "-") for heading in plain)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page):
    """Each relative link as it is written, with its file and its anchor."""
    prose = INLINE.sub("code", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^)\s]+)", prose):
        if not re.match(r"\w+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    for link, path, anchor in links(page):
        if not path.exists() or not path.is_relative_to(ROOT):
            yield f"the link `{link}` leads to no file of the project"
        elif anchor and (path.suffix != ".md" or anchor not in anchors(path)):
            yield f"the link `{link}` leads to no heading"


@functools.cache
def help_of(*command):
    return subprocess.check_output(["tensor-tidy", *command, "--help"], text=True)


def flags_in(text):
    return re.findall(r"(?<![\w-])--?[a-z][\w-]*", text)


def commands(page):
    """Each command, with its options. Inline code may leave out the program, as in `fix --pad`."""
    text = page.read_text()
    names = "|".join(re.findall(r"^  (\w+) ", help_of().partition("SUBCOMMANDS:")[2], re.M))
    lines = [line for block in FENCED.findall(text) for line in re.split(r"(?<!\\)\n", block)]
    for _, span in INLINE.findall(FENCED.sub("", text)):
        lines.append(f"tensor-tidy {span}" if re.match(rf"({names})\s", span) else span)
    for line in lines:
        program = r"(?:(?<![\w./-])tensor[-_]tidy|tools/dev run)"
        for name, options in re.findall(rf"{program}\s+({names})\b([^|;&#]*)", line):
            # What follows `--` is for the compiler.
            yield name, options.partition(" -- ")[0]


def unknown_flags(page):
    for name, options in commands(page):
        for flag in flags_in(options):
            if flag not in flags_in(help_of(name)):
                yield f"`{name}` has no flag `{flag}`"


def readme_section(title):
    return (ROOT / "README.md").read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def stale_figures():
    """A row of the README's figures ends with the page that they come from."""
    rows = re.findall(r"\| ([^|]*) \| \[.*\]\(([^#)]*).*\|$", readme_section("Figures"), re.M)
    assert rows, "README.md has no table of figures"
    number = r"(?<![\w.,])\d+(?:[.,]\d+)*(?:%|x\b| m?s\b| [MG]B\b)?"
    for figures, page in rows:
        for figure in re.findall(number, figures):
            if figure not in re.findall(number, " ".join((ROOT / page).read_text().split())):
                yield f"README.md: {page} lacks the figure {figure}"


def unlisted_pages():
    table = readme_section("Documentation")
    for page in sorted(ROOT.glob("docs/*.md")):
        if f"](docs/{page.name})" not in table:
            yield f"README.md: its list of pages lacks docs/{page.name}"


pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
faults = [
    f"{page.relative_to(ROOT)}: {fault}"
    for page in sorted(pages)
    for fault in (*broken_links(page), *unknown_flags(page))
]
sys.exit("\n".join([*faults, *stale_figures(), *unlisted_pages()]) or None)
