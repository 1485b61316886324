"""What the endpoints share: errors as plain messages, uploads and downloads."""

import json
import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from anyio import from_thread
from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from retivas.errors import InputError, RetivasError, UsageError
from retivas.gui.exports import Archiver
from retivas.gui.eyes import OpenEye
from retivas.gui.names import printable, safe_name
from retivas.gui.training import Trainer
from retivas.gui.workspace import Workspace
from retivas.io.decoding import MAX_FILE_BYTES
from retivas.settings import Settings
from retivas.study.study import NotFoundError

MAX_JSON_BYTES = 100_000_000


class ImageIds(Settings):
    ids: list[int]


class Call:
    """A request, for an endpoint that runs in a worker thread."""

    def __init__(self, request: Request) -> None:
        self.request, self.path, self.query = request, request.path_params, request.query_params
        self.workspace = cast(Workspace, request.app.state.workspace)
        self.trainer = cast(Trainer, request.app.state.trainer)
        self.archiver = cast(Archiver, request.app.state.archiver)
        self.study = self.workspace.study

    @property
    def image(self) -> int:
        return int(self.path["image"])

    @property
    def name(self) -> str:
        """Of the uploaded file, as the user knows it."""
        return self.query.get("name") or "unnamed"

    def opened(self) -> OpenEye:
        self.workspace.updater.give_way()
        return self.workspace.eyes.open(self.image)

    def in_own_words(self, message: str) -> str:
        """With the image under the name that the user knows, not where it is kept."""
        with suppress(KeyError, RetivasError):
            item = self.study.item(self.image)
            message = message.replace(str(item.path), item.file)
        return printable(message)

    def content(self) -> bytes:
        return b"".join(self._chunks(MAX_JSON_BYTES))

    def json(self, text: str | None = None) -> dict[str, Any]:
        """The object in the body, or in some other text."""
        content = self.content() if text is None else text
        try:
            values = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the request is not valid JSON ({error})") from error
        if not isinstance(values, dict):
            raise UsageError("the request must be a JSON object")
        return values

    @contextmanager
    def upload(self) -> Iterator[Path]:
        """The body as a file, alone in a scratch folder."""
        with self.study.scratch() as folder:
            with (folder / "upload").open("wb") as file:
                file.writelines(self._chunks(MAX_FILE_BYTES))
            yield folder / "upload"

    def _chunks(self, limit: int) -> Iterator[bytes]:
        declared, received = int(self.request.headers.get("content-length", 0)), 0
        stream = self.request.stream()

        async def more() -> bytes:
            return await anext(stream, b"")

        while max(declared, received) <= limit:
            if not (chunk := from_thread.run(more)):
                return
            received += len(chunk)
            yield chunk
        raise InputError(f"{self.name}: the file is over the limit of {limit // 10**6} MB")


def route(method: str, path: str, handle: Callable[[Call], object]) -> Route:
    """`handle` returns a response, or something to send as JSON."""

    def endpoint(request: Request) -> Response:
        call = Call(request)
        try:
            answer = handle(call)
            if isinstance(answer, Response):
                return answer
            return Response(to_json(answer, inf_nan_mode="null"), media_type="application/json")
        except RetivasError as error:
            status, message = 404 if isinstance(error, NotFoundError) else 400, str(error)
        except ClientDisconnect:
            status, message = 400, "the upload was cut short"
        except OSError as error:
            status, message = 500, f"the study cannot be used: {error.strerror or error}"
        except MemoryError:
            status, message = 500, "this computer has too little free memory for that"
        except Exception as error:
            logging.getLogger(__name__).exception("A request failed")
            status, message = 500, f"retivas met a fault of its own ({error!r})"
        return JSONResponse({"error": call.in_own_words(message)}, status)

    return Route(path.replace("{image}", "{image:int}"), endpoint, methods=[method])


def attachment(name: str) -> dict[str, str]:
    """The header that makes a browser save a response."""
    encoded = quote(safe_name(name), safe="")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{encoded}"}


def download(name: str, content: bytes) -> Response:
    return Response(content, headers=attachment(name), media_type="application/octet-stream")


class StreamedDownload(StreamingResponse):
    """Its pieces are closed as soon as the browser gives up, and not when they are collected."""

    def __init__(self, name: str, pieces: Generator[bytes]) -> None:
        super().__init__(pieces, headers=attachment(name), media_type="application/octet-stream")
        self._pieces = pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._pieces):
            await super().__call__(scope, receive, send)
