"""Links between the pages lead somewhere, and every page has one."""

import re


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"https?://", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_and_anchors_exist(pages):
    found = [(page.name, *link) for page in pages for link in links(page)]
    assert any(anchor for _, _, anchor in found)
    broken = [
        f"{name}: {path}#{anchor}"
        for name, path, anchor in found
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_is_linked_from_another(pages):
    linked = {path for page in pages for path, _ in links(page) if path != page}
    assert [page.name for page in pages[1:] if page not in linked] == []
