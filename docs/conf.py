"""Settings for Sphinx, which builds the manual as a site: `sphinx-build -W docs build/manual`."""

import re
from pathlib import Path

from sphinx.ext.napoleon.docstring import GoogleDocstring, NumpyDocstring

DOCS = Path(__file__).parent

project = html_title = "mdpkit"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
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


def format_sections(app, what, name, thing, options, lines):
    """Lists of parameters, in NumPy's style or Google's.

    As an extension, Napoleon would take the words before a colon in a property's docstring for its type.
    """
    for style in NumpyDocstring, GoogleDocstring:
        lines[:] = style(lines, what="function").lines()


def name_huge_defaults(app, what, name, thing, options, signature, returns):
    """A default so large that it stands for "never"."""
    return signature and re.sub(r"=\d{18,}", "=NEVER", signature), returns


def setup(app):
    app.connect("autodoc-process-docstring", format_sections)
    app.connect("autodoc-process-signature", name_huge_defaults)
    app.connect("source-read", list_other_pages)
