"""`mdpkit publish`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mdpkit.cli.options import DiscountOption, EncodingOption, SetOption, parse_changes
from mdpkit.errors import ModelError

STILL_COMPUTABLE = """\
The key is withheld: the page shows the worksheet. The folder holds neither your `answer` texts nor which choices are
correct, so Practice leaves out multiple-choice questions.
A student can still compute the other answers, since the model is public and the page solves it."""


def publish(
    *models: Annotated[str, Parameter(help="Files, built-in examples or Gymnasium ids. The page opens on the first.")],
    output: Annotated[Path, Parameter(alias="-o", help="The folder to write.")],
    withhold_key: Annotated[bool, Parameter(help="Show these models' worksheets, and not their keys.")] = False,
    runtime: Annotated[
        Path | None, Parameter(help="A folder that holds Pyodide and NumPy. By default they are downloaded, once.")
    ] = None,
    settings: SetOption = None,
    discount: DiscountOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Write the workbench as static files, which students open from any web host with nothing to install."""
    from mdpkit.web.files.uploads import originals
    from mdpkit.web.published import folder

    changes = parse_changes(settings, discount)
    if not models and (withhold_key or changes):
        raise ModelError("--withhold-key, --set and --discount apply to the models that you name. Name at least one.")
    sources = [folder.published_source(name, changes, encoding, withhold_key) for name in models]
    for source in sources:
        for note in originals.get(source, source).notes:
            print(f"{source.label}: {note}")
    size = folder.publish(sources, output, runtime)
    print(f"Wrote {output} ({size / 1e6:.1f} MB). Copy the folder to any web host.")
    print(f"To try it here, run `python -m http.server --bind 127.0.0.1 -d {output}` and open http://127.0.0.1:8000/")
    if withhold_key:
        print(STILL_COMPUTABLE)
