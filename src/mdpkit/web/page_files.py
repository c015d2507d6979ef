"""The files of the page, which the server sends and `mdpkit publish` writes."""

import json
from pathlib import Path

from mdpkit.words import LANGUAGES, templates

PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
# The page runs only its own scripts and reaches only its own host. Worked solutions bring their styles and figures.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'"
)


def page_files() -> dict[str, bytes]:
    """Each file's contents, by its address."""
    paths = [path for path in PAGE.rglob("*") if path.suffix in MEDIA_TYPES]
    files = {path.relative_to(PAGE).as_posix(): path.read_bytes() for path in paths}
    words = {lang: json.dumps(templates("workbench", lang), ensure_ascii=False) for lang in LANGUAGES}
    return files | {f"words/{lang}.json": text.encode() for lang, text in words.items()}
