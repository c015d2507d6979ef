"""Gets Python for the browser: Pyodide and NumPy, at versions whose hashes are known."""

import os
from collections.abc import Mapping
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.formats.files import write_files

PYODIDE, NUMPY = "314.0.8", "2.6.0"
DOWNLOADS = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE}/full/"  # where Pyodide publishes its releases
PYTHON, PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
MOST_BYTES = 32 << 20
PATIENCE = 60  # seconds that a download may stay silent

# Each published file, and the name and SHA-256 of the file that it comes from. Some web hosts do not serve .mjs as a
# script. NumPy may be either of two builds: Pyodide's own, which is the one downloaded, or NumPy's.
FILES: dict[str, dict[str, str]] = {
    "pyodide.js": {"pyodide.mjs": "1bb8cc14f9405aaa7cd4e00c12edd0a8539de9cc026618d6ee5a9663f367dc70"},
    "pyodide.asm.js": {"pyodide.asm.mjs": "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972"},
    "pyodide.asm.wasm": {"pyodide.asm.wasm": "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329"},
    "python_stdlib.zip": {"python_stdlib.zip": "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28"},
    "pyodide-lock.json": {"pyodide-lock.json": "5dc2fc119108bc148c7457dc86e7675b5c87e1cafd420b9c34c1eaef7b36c010"},
    "numpy.zip": {
        f"numpy-2.4.6-cp314-cp314-{PLATFORM}.whl": "a292c1f5d7d8a2208cd5e94fc467604c131cabcd2fc14fed6eefde121e7fabdf",
        f"numpy-{NUMPY}-cp314-cp314-{PLATFORM}.whl": "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    },
}
HOW_TO_FILL = f"""Fill a folder with these two commands, and name it with --runtime FOLDER:
  npm install --prefix FOLDER pyodide@{PYODIDE}
  pip download --dest FOLDER --only-binary=:all: --python-version {PYTHON} --platform {PLATFORM} numpy=={NUMPY}"""


def runtime(folder: Path | None) -> dict[str, bytes]:
    """The files, from anywhere under a folder. Without one they are downloaded, once, and kept in the user's cache."""
    if folder is not None and not folder.is_dir():
        raise ModelError(f"There is no folder {folder}. {HOW_TO_FILL}")
    return {name: _fetched(builds) if folder is None else _found(builds, folder) for name, builds in FILES.items()}


def _found(builds: Mapping[str, str], folder: Path) -> bytes:
    paths = [path for name in builds for path in folder.rglob(name)]
    for path in paths:
        if sha256(content := path.read_bytes()).hexdigest() == builds[path.name]:
            return content
    if paths:
        raise ModelError(f"{paths[0]} is damaged or of another version: its hash differs. {HOW_TO_FILL}")
    raise ModelError(f"{folder} has no {list(builds)[-1]}. {HOW_TO_FILL}")


def _fetched(builds: Mapping[str, str]) -> bytes:
    name, digest = next(iter(builds.items()))
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mdpkit", f"pyodide-{PYODIDE}", name)
    if path.is_file() and sha256(content := path.read_bytes()).hexdigest() == digest:
        return content
    progress.report(f"Downloading {name}")
    try:
        with urlopen(DOWNLOADS + name, timeout=PATIENCE) as response:
            content = bytes(response.read(MOST_BYTES))
    except (OSError, HTTPException) as error:
        raise ModelError(f"{DOWNLOADS}{name} could not be downloaded ({error}). {HOW_TO_FILL}") from None
    if sha256(content).hexdigest() != digest:
        raise ModelError(f"{DOWNLOADS}{name} is not the file that was expected: its hash differs. {HOW_TO_FILL}")
    write_files(path.parent, {name: content})
    return content
