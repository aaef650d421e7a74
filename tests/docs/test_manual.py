import re

import pytest

from dbml.database.catalog import relations
from dbml.database.statements import report_names
from dbml.settings import Settings
from tests.docs.reference import DOCS, PAGES

README = DOCS.parent / "README.md"


def words(text):
    """Without the punctuation and line breaks that differ between versions of Typer."""
    return re.findall(r"[a-z0-9_]+", text.lower())


def link_targets(page):
    outside_code = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    return re.findall(r"\]\((?!http)([^)#]+)", outside_code)


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert words((DOCS / name).read_text(encoding="utf-8")) == words(PAGES[name]()), "Run `make docs`."


def test_the_reference_names_every_column_of_every_view_in_order():
    sections = dict(re.findall(r"^## (\w+)\n(.*?)(?=^## )", PAGES["views.md"](), re.MULTILINE | re.DOTALL))

    for view in (view for view in relations() if view.name in report_names()):
        names = " ".join(re.findall(r"^- (`[^:\n]+)", sections[view.name], re.MULTILINE))
        assert re.findall(r"\w+", names) == list(view.columns)


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `(\w+)` \|", (DOCS / "configuration.md").read_text(encoding="utf-8"), re.MULTILINE)

    assert sorted(documented) == sorted(Settings.model_fields)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: {page.parent / target for target in link_targets(page)} for page in [README, *DOCS.glob("*.md")]}

    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert links[README] >= set(DOCS.glob("*.md"))


def test_links_lead_to_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = [
        (page.name, target, anchor)
        for page in [README, *DOCS.glob("*.md")]
        for target, anchor in re.findall(r"\]\(([\w./]*)#([\w-]+)\)", page.read_text(encoding="utf-8"))
        if anchor not in anchors(page.parent / target if target else page)
    ]

    assert broken == []


def test_the_architecture_names_every_package():
    named = re.findall(r"`dbml/(\w+)/`", (DOCS / "architecture.md").read_text(encoding="utf-8"))

    assert set(named) == {path.parent.name for path in DOCS.parent.glob("dbml/*/__init__.py")}
