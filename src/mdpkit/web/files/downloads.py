"""The files that the page offers to download."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

from mdpkit.web.files.toml_edits import with_changes
from mdpkit.web.files.uploads import can_read, originals, saved
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question, Reply
from mdpkit.web.variants import Variant

if TYPE_CHECKING:
    from mdpkit.render.explanation import Explanation

File = tuple[str, bytes]  # a name, and the contents

MODEL_FORMATS = {"toml": 250_000, "csv": None, "xlsx": 1_000_000, "npz": None}  # the most transitions that each holds
DOCUMENT_FORMATS = ["html", "tex", "md"]
MOST_EDITED = 200_000  # characters; a larger TOML file with no exercise is written anew, which is far quicker


def formats(variant: Variant) -> dict[str, list[str]]:
    """The formats in which each thing can be had. The page draws the figure itself."""
    source, models = variant.source, ["toml"]
    documents = DOCUMENT_FORMATS
    if source.is_model:
        size = len(variant.mdp.table.successors)
        models = [name for name, most in MODEL_FORMATS.items() if size <= (most or size) and can_read(f".{name}")]
        is_open = variant.mdp.discount is None or (variant.mdp.measures and not variant.mdp.objective)
        documents = [] if is_open and not source.exercise else documents
    return {"model": models, "worksheet": documents, "key": [] if source.withheld else documents}


def download(question: Question) -> Reply:
    variant = Variant.of(question)
    offered = formats(variant)
    what = question.choice("what", list(offered))
    if not offered[what]:
        raise refusal("not-offered")
    suffix = "." + question.choice("format", offered[what])
    if what == "model":
        name, content = _model(variant, suffix)
    else:
        from mdpkit.web.documents import answer_key  # which the first picture need not wait for

        key = answer_key(question)
        name, content = _document(
            key.worksheet() if what == "worksheet" else key, f"{variant.source.stem}-{what}", suffix
        )
    return {"name": name, "content": b64encode(content).decode()}


def _model(variant: Variant, suffix: str) -> File:
    """A file goes back as it came, with the sliders' numbers. One that would lose something gets another name."""
    source = variant.source
    original, name = originals.get(source, source), source.stem + suffix
    if original.content is not None and original.suffix == suffix and not variant.settings:
        return name, original.content
    is_written = original.document and (original.content is not None or "example" not in original.document)
    if suffix == ".toml" and is_written and (original.exercise or len(original.toml) <= MOST_EDITED):
        return name, with_changes(original.toml, variant.changes).encode()
    if name.lower() == source.label.lower():
        name = f"{source.stem}-model{suffix}"
    return name, saved(variant.mdp, suffix)


def _document(explanation: "Explanation", stem: str, suffix: str) -> File:
    """LaTeX and Markdown keep their figures in other files, and then come with them in a zip file."""
    with TemporaryDirectory() as folder:
        explanation.save(Path(folder, f"document{suffix}"))
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    text = files.pop(f"document{suffix}")
    if not files:
        return stem + suffix, text
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in {stem + suffix: text, **files}.items():
            archive.writestr(name, content)
    return f"{stem}.zip", packed.getvalue()
