"""The routes of the workbench. docs/workbench.md says what it guards against."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from casewright.core import limits
from casewright.core.diagnostics import InputError
from casewright.logic.criteria import CRITERIA
from casewright.runtime.files import LIKELY_ENCODINGS
from casewright.sources.base.descriptor import SourceDescriptor
from casewright.workbench.folder import Conflict, Folder, file_kinds, offered_sources
from casewright.workbench.guard import Guard
from casewright.workbench.lanes import Lanes

_HERE = Path(__file__).parent
_EXAMPLES = {
    "Requirements": ("doors.csv", "doors-variables.csv"),
    "SOFL specification": ("account.sofl",),
    "State machines": ("printing.puml", "printing.ctl"),
    "Sequence diagram": ("lamp.puml",),
}


def application(root: Path, port: int, editor: Path) -> Starlette:
    """`editor` is a folder with CodeMirror as modules."""
    folder, lanes = Folder(root), Lanes()

    def page(request: Request) -> Response:
        return FileResponse(_HERE / "static" / "index.html")

    def overview(request: Request) -> Response:
        examples = {
            title: {name: (_HERE / "examples" / name).read_text("utf-8") for name in names}
            for title, names in _EXAMPLES.items()
        }
        facts = {
            "folder": str(folder.root),
            "files": folder.names(),
            "kinds": file_kinds(),
            "sources": [*map(_described, offered_sources())],
            "most_bytes": limits.FILE_BYTES,
        }
        choices = {"examples": examples, "criteria": [*CRITERIA], "encodings": LIKELY_ENCODINGS}
        return JSONResponse(facts | choices)

    def read(request: Request) -> Response:
        name, encoding = (request.query_params.get(each, "") for each in ("name", "encoding"))
        if encoding not in ("", *LIKELY_ENCODINGS):
            raise HTTPException(400, "the workbench does not know that encoding")
        return JSONResponse(folder.read(name, encoding or None)._asdict())

    async def save(request: Request) -> Response:
        body = await _body(request, "name", "text")
        version = await run_in_threadpool(
            folder.save, body["name"], body["text"], body.get("version")
        )
        return JSONResponse({"version": version})

    async def work(request: Request) -> Response:
        job = await _body(request, "lane", "task") | {"folder": str(folder.root)}
        lines = lanes.run(job["lane"], job, request.is_disconnected)
        return StreamingResponse(lines, media_type="application/x-ndjson")

    async def release(request: Request) -> Response:
        lanes.release((await _body(request, "page"))["page"])
        return Response(status_code=204)

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with contextlib.closing(lanes):
            yield

    routes = [
        Route("/", page),
        Route("/api/folder", overview),
        Route("/api/file", read),
        Route("/api/file", save, methods=["PUT"]),
        Route("/api/job", work, methods=["POST"]),
        Route("/api/job", release, methods=["DELETE"]),
        Mount("/static", StaticFiles(directory=_HERE / "static")),
        Mount("/report", StaticFiles(directory=_HERE.parent / "reports" / "html" / "templates")),
        Mount("/editor", StaticFiles(directory=editor)),
    ]
    guard = [Middleware(Guard, port)]
    return Starlette(
        routes=routes,
        middleware=guard,
        exception_handlers={InputError: _refused},
        lifespan=lifespan,
    )


def _described(source: SourceDescriptor) -> object:
    """What the page needs to know of a source."""
    return {
        "suffixes": [*source.suffixes],
        "options": sorted(source.options),
        "criteria": [*CRITERIA, *source.own_criteria],
        "criterion": source.default_criterion,
        "form": source.traits.case_form,
        "target": [source.traits.target, source.traits.target_help],
    }


async def _body(request: Request, *texts: str) -> dict[str, Any]:
    """A JSON object that has at least these `texts`."""
    with contextlib.suppress(ValueError, RecursionError):
        body = await request.json()
        if isinstance(body, dict) and all(isinstance(body.get(text), str) for text in texts):
            return body
    raise HTTPException(400, f"the request must be JSON, with {' and '.join(texts)}")


def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, InputError)
    text = error.diagnostic.sentence.encode(errors="backslashreplace")
    return PlainTextResponse(text, 409 if isinstance(error, Conflict) else 400)
