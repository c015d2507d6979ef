"""How much work the page may ask for."""

from mdpkit.errors import ModelError

MOST_FILE_BYTES = 16 << 20
MOST_REQUEST_BYTES = 24 << 20  # the largest file, in Base64
MOST_UNZIPPED_BYTES = 128 << 20  # of a .npz or .xlsx file
MOST_STATES = 50_000
MOST_TRANSITIONS = 5_000_000
MOST_COUNT = 200  # of a parameter that sets the size of a model
MOST_SIDE = 100  # of a grid that is painted
MOST_STEPS = 100_000_000  # of learning


def check_size(what: str, size: int, most: int) -> None:
    if size > most:
        raise ModelError(
            f"The workbench takes up to {most:,} {what}, and this would be {size:,}."
            " The other commands and the library go much further."
        )
