"""The ASGI application: its routes, and what happens around every request."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from nmt.documents import FORMATS
from nmt.errors import UserError
from nmt.server import gate, openapi, pages, schema
from nmt.server.downloads import Downloads
from nmt.server.lanes import Lane
from nmt.server.metrics import Metrics
from nmt.server.pairs import Pairs
from nmt.server.parsing import Parser
from nmt.server.service import Service
from nmt.server.settings import Access, Limits
from nmt.server.workers import Failure, without_text

log = logging.getLogger(__name__)

CLIENT_GONE = 499  # as nginx logs it; nobody receives it
NOT_SNIFFED = {"X-Content-Type-Options": "nosniff"}

Endpoint = Callable[[Request], Awaitable[Response]]


def create(pairs: Pairs, lanes: dict[str, Lane], access: Access, limits: Limits) -> ASGIApp:
    app = Starlette(routes=_Api(pairs, lanes, access, limits).routes(), exception_handlers={HTTPException: _no_route})
    if not access.origins:
        return app
    return CORSMiddleware(app, access.origins, ["GET", "POST"], ["Authorization"], expose_headers=["Retry-After"])


class _Api:
    def __init__(self, pairs: Pairs, lanes: dict[str, Lane], access: Access, limits: Limits) -> None:
        self._pairs, self._lanes, self._access, self._limits = pairs, lanes, access, limits
        self._service, self._room = Service(pairs, limits), gate.Room(limits)
        self._downloads, self._metrics = Downloads(limits.held_bytes), Metrics(lanes, self._room)

    def routes(self) -> list[Route]:
        service, description = self._service, openapi.description()
        posts: dict[str, Endpoint] = {
            "/translate": partial(self._post, schema.TranslateQuery, service.translate),
            "/translate_file": self._upload,
            "/detect": partial(self._post, schema.TextQuery, service.detect),
            "/sentences": partial(self._post, schema.SentencesQuery, service.sentences),
        }
        gets: dict[str, Endpoint] = {
            "/languages": _always(partial(_json, self._pairs.listed())),
            "/frontend/settings": _always(partial(_json, self._frontend_settings())),
            "/download_file/{token}": self._download,
            "/metrics": self._report,
            "/spec": _always(partial(_json, description)),
            "/openapi.json": _always(partial(_json, description)),
            "/docs": _always(pages.docs(description)),
            "/": _always(pages.index()),
        }
        return [
            *(Route(path, self._guarded(path, endpoint), methods=["POST"]) for path, endpoint in posts.items()),
            *(Route(path, self._guarded(path, endpoint)) for path, endpoint in gets.items()),
            Route("/health", _always(partial(_json, schema.Health("ok")))),  # balancers ask under any name
        ]

    def _guarded(self, path: str, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            started = time.perf_counter()
            try:
                gate.check_site(request, self._access)
                response = await endpoint(request)
            except Exception as error:
                response = _error_response(error)
            self._metrics.observe(path, response.status_code, time.perf_counter() - started)
            return response

        return guarded

    async def _post(
        self, kind: type[schema.Query], answer: Callable[[Any, Lane], Awaitable[object]], request: Request
    ) -> Response:
        parser = Parser(kind, request.headers.get("content-type", ""), request.scope["query_string"])
        is_upload = kind is schema.FileQuery
        with closing(gate.Visit(self._room, is_upload)) as visit:
            body = await visit.read(request)
            lane = self._lanes[visit.lane]
            with _while_connected(request):
                if visit.lane == "short" or (parser.is_json and not is_upload):  # in a few milliseconds at most
                    query = parser.parse(body)
                else:
                    (query,) = await lane.map(parser, [body])
                del body
                gate.check_key(request, query.api_key, self._access)
                return _json(await answer(query, lane))

    async def _upload(self, request: Request) -> Response:
        async def answer(query: schema.FileQuery, lane: Lane) -> schema.TranslatedFile:
            name, (data, flags) = await self._service.translate_file(query, lane)
            url = f"{_public_url(request)}/download_file/{self._downloads.add(name, data)}"
            return schema.TranslatedFile(url, sum(map(bool, flags)))

        self._downloads.check_room()
        return await self._post(schema.FileQuery, answer, request)

    async def _download(self, request: Request) -> Response:
        name, data = self._downloads.fetch(request.path_params["token"])
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
        return Response(data, 200, headers | NOT_SNIFFED | {"Cache-Control": "no-store"}, "application/octet-stream")

    async def _report(self, request: Request) -> Response:
        gate.check_key(request, None, self._access)
        return Response(self._metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _frontend_settings(self) -> dict[str, object]:
        """LibreTranslate's apps ask for these, and so does our page."""
        names = {language.code: language.name for language in self._pairs.listed()}
        return {
            "charLimit": self._limits.text_bytes,
            "fileLimit": self._limits.file_bytes,
            "frontendTimeout": 150,
            "apiKeys": bool(self._access.keys),
            "keyRequired": bool(self._access.keys),
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": [extension for each in FORMATS.values() for extension in each.extensions],
            "language": {
                side: {"code": code, "name": names[code]} for side, code in self._pairs.first._asdict().items()
            },
        }


@contextmanager
def _while_connected(request: Request) -> Iterator[None]:
    """Once the body is read, the only message that can still come says that the client has gone."""
    handler, watcher = asyncio.current_task(), asyncio.ensure_future(request.receive())
    assert handler

    def give_up(_: object) -> None:
        if is_working:
            handler.cancel()

    is_working = True
    watcher.add_done_callback(give_up)
    try:
        yield
    except asyncio.CancelledError:
        if watcher.done() and not handler.uncancel():
            raise ClientDisconnect from None
        raise
    finally:
        is_working = False
        watcher.cancel()


def _public_url(request: Request) -> str:
    """As the client reached us. The headers may be forged, but only their sender sees the result."""
    scheme = "https" if request.headers.get("x-forwarded-proto", "").startswith("https") else "http"
    return f"{scheme}://{request.url.netloc}{request.headers.get('x-forwarded-prefix', '').rstrip('/')}"


def _always(respond: Callable[[], Response]) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return respond()

    return endpoint


def _json(value: object, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


async def _no_route(_: Request, error: Exception) -> Response:
    return _error_response(error)


def _error_response(error: Exception) -> Response:
    match error:
        case HTTPException():
            return _json(schema.Error(error.detail), error.status_code, error.headers)
        case UserError():
            return _json(schema.Error(str(error)), 400)
        case ClientDisconnect():
            return Response(status_code=CLIENT_GONE)
    log.error(f"A request failed: {error if isinstance(error, Failure) else without_text(error)}")
    return _json(schema.Error("Cannot translate text: the server's log says why"), 500)
