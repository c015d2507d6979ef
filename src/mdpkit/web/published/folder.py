"""Writes the folder that `mdpkit publish` gives: the page, Python for the browser, and a copy of this package."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from mdpkit import examples
from mdpkit.course.assignment import built_in_ranges
from mdpkit.errors import ModelError
from mdpkit.examples.sources import kind_of
from mdpkit.formats.files import naming, write_files
from mdpkit.web.files.toml_edits import with_ranges, without_answers, without_comments
from mdpkit.web.limits import PUBLISHED
from mdpkit.web.opening import changed, source_of, usual_models, written_out
from mdpkit.web.page_files import CONTENT_POLICY, PAGE, page_files
from mdpkit.web.published.runtime import PYODIDE, runtime
from mdpkit.web.sources import GYMNASIUM_IDS, Source, checked_model

PACKAGE = Path(__file__).parents[2]
LIBRARIES = ("gymnasium", "cloudpickle", "farama-notifications", "typing-extensions", "tomlkit")  # all plain Python
OWN_ARCHIVE = "python/mdpkit.zip"
CREDITS = f"""This folder holds Pyodide {PYODIDE} (https://pyodide.org, Mozilla Public License 2.0), with Python (Python
Software Foundation License). The licences of NumPy and of the other libraries are inside numpy.zip and mdpkit.zip.
"""


def published_source(name: str, changes: Mapping[str, Any], encoding: str, withheld: bool) -> Source:
    """A model as students get it: with its changes made, and without comments or, if withheld, written answers."""
    if kind_of(name) == "gymnasium" and (changes or name not in GYMNASIUM_IDS):
        source = written_out(name, changes)
    else:
        source = changed(*source_of(name, changes, encoding))
    if source.is_model:
        mdp = source.model
        with naming(f"{name} is too large to publish"):
            checked_model(mdp, PUBLISHED)
    if not source.document:
        return Source(source.name, source.content, withheld)
    text = without_comments(without_answers(source.toml) if withheld else source.toml)
    if ranges := built_in_ranges(name):
        text = with_ranges(text, {key: values for key, values in ranges.items() if key not in changes})
    return Source(source.name if source.content else f"{name}.toml", text.encode(), withheld)


def publish(sources: Sequence[Source], output: Path, runtime_folder: Path | None) -> int:
    """Write the folder, and give its size in bytes. Files in it that are not the workbench's are left alone."""
    files = page_files()
    files["index.html"] = _marked_published(files["index.html"].decode()).encode()
    files[OWN_ARCHIVE] = _zipped(dict(_libraries()) | _package(sources))
    _check_output(output, files)
    python = runtime(runtime_folder)
    python |= {"numpy.zip": _without_tests(python["numpy.zip"]), "CREDITS.txt": CREDITS.encode()}
    # Our own archive is written first, since it is what marks the folder as one that may be written again.
    files = {OWN_ARCHIVE: b""} | {f"python/{name}": content for name, content in python.items()} | files
    write_files(output, files)
    return sum(map(len, files.values()))


def _check_output(output: Path, files: Mapping[str, bytes]) -> None:
    if output.exists() and not output.is_dir():
        raise ModelError(f"{output} is a file. Name a folder with --output.")
    taken = [name for name in files if (output / name).exists()]
    if taken and not (output / OWN_ARCHIVE).exists():
        raise ModelError(f"{output / taken[0]} would be replaced. Name another folder, such as {output / 'workbench'}.")


def _marked_published(page: str) -> str:
    """The mark makes the page ask a worker. A web host sends no policy for us, so the page states its own."""
    policy = f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">'
    return page.replace("<html", "<html data-published", 1).replace("<title>", f"{policy}\n  <title>", 1)


def _package(sources: Sequence[Source]) -> dict[str, bytes]:
    """This package, and the site's list of models. An example whose key is withheld loses its answers here too."""
    own = {source.stem: source for source in sources}
    if len(own) < len(sources):
        raise ModelError("Two of the models have the same name. Rename one.")
    paths = [path for path in PACKAGE.rglob("*") if path.is_file() and path.parent.name != "__pycache__"]
    contents = {path: path.read_bytes() for path in paths if not path.is_relative_to(PAGE)}
    for name in own.keys() & set(examples.names()):
        if own[name].withheld and (path := examples.exercise_file(name)):
            contents[path] = without_comments(without_answers(path.read_text("utf-8"))).encode()
    files = {path.relative_to(PACKAGE.parent).as_posix(): content for path, content in contents.items()}
    return files | {"mdpkit/web/published/site.json": json.dumps(_site(own)).encode()}


def _site(own: Mapping[str, Source]) -> dict[str, Any]:
    models = {"published": {name: source.description("en") for name, source in own.items()}} if own else {}
    for group, offered in usual_models().items():
        models[group] = {name: about for name, about in offered.items() if name not in own and _fits(Source(name))}
    files = {
        name: {"name": source.name, "content": b64encode(source.content or b"").decode(), "withheld": source.withheld}
        for name, source in own.items()
    }
    return {"first": next(iter(own), "four-by-three"), "models": models, "files": files}


def _fits(source: Source) -> bool:
    try:
        if source.is_model:
            checked_model(source.model, PUBLISHED)
    except ModelError:
        return False
    return True


def _libraries() -> Iterator[tuple[str, bytes]]:
    """The code and the licences of the libraries that are installed here."""
    for library in LIBRARIES:
        for file in distribution(library).files or ():
            if file.suffix == ".py" or file.name.startswith(("LICENSE", "METADATA")):
                yield file.as_posix(), file.read_binary()


def _without_tests(wheel: bytes) -> bytes:
    """Only what runs is kept, since every student downloads and unpacks it."""
    with ZipFile(BytesIO(wheel)) as archive:
        paths = [PurePath(name) for name in archive.namelist() if not name.endswith("/")]
        kept = [path for path in paths if "tests" not in path.parts and path.suffix not in (".pyi", ".h", ".a", ".pxd")]
        return _zipped({path.as_posix(): archive.read(path.as_posix()) for path in kept})


def _zipped(files: Mapping[str, bytes]) -> bytes:
    """Without dates, so that the same files give the same archive."""
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name in sorted(files):
            archive.writestr(ZipInfo(name), files[name], ZIP_DEFLATED)
    return packed.getvalue()
