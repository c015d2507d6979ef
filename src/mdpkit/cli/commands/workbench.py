"""`mdpkit workbench`."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from threading import Thread
from typing import Annotated

from cyclopts import Parameter

from mdpkit.cli.options import DiscountOption, EncodingOption, SetOption, parse_changes
from mdpkit.errors import ModelError


def workbench(
    model: Annotated[
        str, Parameter(help="A model file, an exercise, a built-in example or a Gymnasium id.")
    ] = "four-by-three",
    /,
    *,
    port: Annotated[int | None, Parameter(help="By default 8765, or any free port if that is in use.")] = None,
    no_browser: Annotated[bool, Parameter(help="Only print the address.")] = False,
    settings: SetOption = None,
    discount: DiscountOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Explore a model in the browser: paint it, solve it step by step, and watch it being learned."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise ModelError('The workbench needs the "web" extra. In mdpkit\'s folder, run: pip install ".[web]"')
    import webbrowser

    from mdpkit.web.local.server import Server, listen
    from mdpkit.web.local.warm_up import warming_up
    from mdpkit.web.opening import opening

    server = Server(opening(model, parse_changes(settings, discount), encoding))
    with listen(port) as listener, warming_up(), suppress(KeyboardInterrupt):
        print(address := "http://{}:{}/".format(*listener.getsockname()), flush=True)
        print("The workbench is at this address. Press Ctrl-C to stop it.", file=sys.stderr)
        if not no_browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])
