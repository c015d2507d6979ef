"""Settings for Sphinx, which builds the manual as a site: `sphinx-build -W docs build/manual`."""

from pathlib import Path

DOCS = Path(__file__).parent

project = html_title = "mdpkit"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
suppress_warnings = ["misc.highlighting_failure"]  # CSV and PRISM have no colours, and show as plain text
default_role = "literal"  # `name` in a docstring is code, as in Markdown

autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseException, Enum, Env, tuple",  # from every base but these
}
toc_object_entries_show_parents = "hide"


def list_other_pages(app, name, source):
    """A page that index.md does not name still appears in the navigation."""
    if name != "index":
        return
    listed = {"index", *source[0].splitlines()}
    others = sorted(page.stem for page in DOCS.glob("*.md") if page.stem not in listed)
    if others:
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", ":caption: More", "", *others, "```"])


def setup(app):
    app.connect("source-read", list_other_pages)
