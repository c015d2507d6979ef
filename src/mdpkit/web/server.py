"""Serves the page, and answers its questions."""

import errno
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from mdpkit.errors import ModelError
from mdpkit.web import cartpole, documents, painting, scenes, sources
from mdpkit.web.guards import PAGE_HEADERS, guarded
from mdpkit.web.jobs import Job
from mdpkit.web.question import Question, Reply
from mdpkit.words import LANGUAGES, templates

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765  # the same everywhere, so that a copied link opens on a student's machine too

PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
ANSWERS: dict[str, Callable[[Question], Reply]] = {
    "open": sources.upload,
    "scene": scenes.scene,
    "paint": painting.paint,
    "resize": painting.resize,
    "new-grid": painting.new_grid,
    "backup": documents.backup,
    "solution": documents.solution,
    "download": documents.download,
    "cartpole-step": cartpole.step,
    "cartpole-learn": cartpole.learn,
}


def application(opening: Reply) -> ASGIApp:
    """The workbench. `opening` holds the settings of a page whose address has none."""
    answers = ANSWERS | {"welcome": lambda _: {"opening": opening, "catalogue": sources.catalogue()}}
    files = {path.relative_to(PAGE).as_posix(): path for path in PAGE.rglob("*") if path.suffix in MEDIA_TYPES}
    # Each file and each question has a route of its own, so nothing in a request is ever taken for a path.
    routes = [_file_route(name, path) for name, path in (files | {"": files["index.html"]}).items()]
    routes += map(_words_route, LANGUAGES)
    return guarded(Starlette(routes=[*(_question_route(*each) for each in answers.items()), *routes]))


def _file_route(name: str, path: Path) -> Route:
    async def send_file(_: Request) -> Response:
        return Response(path.read_bytes(), headers=PAGE_HEADERS, media_type=MEDIA_TYPES[path.suffix])

    return Route(f"/{name}", send_file)


def _words_route(lang: str) -> Route:
    async def send_words(_: Request) -> Response:
        return JSONResponse(templates("workbench", lang), headers=PAGE_HEADERS)

    return Route(f"/words/{lang}.json", send_words)


def _question_route(name: str, answer: Callable[[Question], Reply]) -> Route:
    async def reply(request: Request) -> Response:
        try:
            body = await request.body()
        except ClientDisconnect:  # cancelled on its way
            return Response()
        return StreamingResponse(Job(lambda: answer(Question(body))).lines(), media_type="application/x-ndjson")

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
