"""A document as a PDF, through the XeLaTeX that is installed."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from mdpkit.errors import ModelError
from mdpkit.render.documents.writer import Writer


def typeset(writer: Writer) -> bytes:
    return run_xelatex(writer.write(), writer.files)


def run_xelatex(source: str, figures: Mapping[str, bytes]) -> bytes:
    if not (engine := shutil.which("xelatex")):
        raise ModelError("A PDF needs xelatex, from TeX Live or MiKTeX. Without it, write .html and print that page.")
    with TemporaryDirectory() as scratch:
        for name, content in [("document.tex", source.encode()), *figures.items()]:
            Path(scratch, name).write_bytes(content)
        command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
        unwrapped = {**os.environ, "max_print_line": "1000"}
        run = subprocess.run(
            command, cwd=scratch, env=unwrapped, capture_output=True, encoding="utf-8", errors="replace"
        )
        faults = [line for line in run.stdout.splitlines() if line.startswith(("!", "Missing character"))]
        if run.returncode or faults:
            cause = re.sub(r"/OT:.*", ".", faults[0].strip("! ")) if faults else run.stderr.strip()
            raise ModelError(f"xelatex could not set the document: {cause} Write .tex to edit it, or .html instead.")
        return Path(scratch, "document.pdf").read_bytes()
