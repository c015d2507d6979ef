"""`mdpkit examples`."""

from mdpkit import examples as catalogue
from mdpkit.cli.options import OutputOption, emit
from mdpkit.cli.output import check_output
from mdpkit.formats import ALL_SUFFIXES, save


def examples(name: str | None = None, /, *, exercise: bool = False, output: OutputOption = None) -> None:
    """List the built-in examples, or print one as a file to start from.

    Args:
        name: The example to print: as TOML, or in the format that the suffix of --output names.
        exercise: Print the example with its questions. Only `treasure`, whose model is made by a function, needs this.
    """
    check_output(output)
    if name is None:
        descriptions = catalogue.descriptions()
        width = max(map(len, descriptions))
        emit((f"{name:{width}}  {description}\n" for name, description in descriptions.items()), output)
    elif exercise and name in catalogue.names() and (path := catalogue.exercise_file(name)):
        emit(path.read_text("utf-8"), output)
    elif output and output.suffix.lower() in set(ALL_SUFFIXES) - {".toml"}:
        save(catalogue.example(name), output)
    else:
        emit(catalogue.source(name), output)
