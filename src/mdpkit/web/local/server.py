"""Serves the page, and answers its questions."""

import errno
import socket
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from mdpkit.errors import ModelError
from mdpkit.web.answers import ANSWERS, Answer
from mdpkit.web.local.guards import PAGE_HEADERS, guarded
from mdpkit.web.local.jobs import Job
from mdpkit.web.opening import usual_models, welcome
from mdpkit.web.page_files import MEDIA_TYPES, page_files
from mdpkit.web.question import Reply

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765  # the same everywhere, so that a copied link opens on a student's machine too


def application(opening: Reply) -> ASGIApp:
    """The workbench. `opening` holds the settings of a page whose address has none."""
    answers, files = ANSWERS | {"welcome": lambda _: welcome(opening, usual_models())}, page_files()
    # Each file and each question has a route of its own, so nothing in a request is ever taken for a path.
    routes = [_question_route(name, answer) for name, answer in answers.items()]
    routes += [_file_route(name, content) for name, content in (files | {"": files["index.html"]}).items()]
    return guarded(Starlette(routes=routes))


def _file_route(name: str, content: bytes) -> Route:
    async def send_file(_: Request) -> Response:
        return Response(content, headers=PAGE_HEADERS, media_type=MEDIA_TYPES[PurePath(name).suffix or ".html"])

    return Route(f"/{name}", send_file)


def _question_route(name: str, answer: Answer) -> Route:
    async def reply(request: Request) -> Response:
        try:
            body = await request.body()
        except ClientDisconnect:  # cancelled on its way
            return Response()
        return StreamingResponse(Job(answer, body).lines(), media_type="application/x-ndjson")

    return Route(f"/api/{name}", reply, methods=["POST"])


def listen(port: int | None) -> socket.socket:
    """A socket on the loopback interface: at the port asked for, or else at the usual one or any that is free."""
    if port is not None and not 0 <= port <= 65535:
        raise ModelError(f"--port must be from 0 to 65535, not {port}.")
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise ModelError(f"Port {port} {cause}. Choose another with --port, or leave that out.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or the last part of each reply waits for 40 ms
    return listener


class Server(uvicorn.Server):
    """To be run on a socket from `listen`."""

    def __init__(self, opening: Reply) -> None:
        super().__init__(uvicorn.Config(application(opening), log_level="error", lifespan="off", ws="none"))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up rather than wait for long jobs, which cancels them."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)
