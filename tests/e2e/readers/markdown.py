"""Follows the links of the manual's pages."""

import re


def _anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


def dead_links(folder):
    """Each link under that folder that leads to no file, or to no heading."""
    pages = sorted(folder.rglob("*.md"))
    assert folder / "docs/install.md" in pages
    dead = []
    for path in pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in _anchors(target)):
                dead.append(f"{path.name}: {file}#{anchor}".rstrip("#"))
    return dead
