"""`mdpkit examples`."""

from mdpkit import examples as catalogue
from mdpkit.cli.options import OutputOption, emit


def examples(name: str | None = None, /, *, output: OutputOption = None) -> None:
    """List the built-in examples, or print one as a file to start from.

    Parameters
    ----------
    name
        The example to print.
    """
    if name is not None:
        emit(catalogue.source(name), output)
        return
    descriptions = catalogue.descriptions()
    width = max(map(len, descriptions))
    emit((f"{name:{width}}  {description}\n" for name, description in descriptions.items()), output)
