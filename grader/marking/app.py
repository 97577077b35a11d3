"""The routes of the marking server.

Every path starts with /TOKEN/, and mirrors the static report, so the pages' relative links work
in both. The token is not a cookie, because a browser sends those to every port of 127.0.0.1.

    GET  index.html, roster.js      the class page, and the class list as it was when that page was
                                    last loaded, so that marking doesn't reorder a walk through it
    GET  students/PAGE              one student's marking page
    GET  students/NOTEBOOK          their notebook, as a download
    GET  feedback/PAGE              what the student gets
    GET  pictures/NAME
    GET  next?item=NAME&after=PAGE  redirects to the next student in the marker's share who has no
                                    mark for the item, in the order of structure, or to
                                    index.html?done=NAME. With no item, any item counts. The
                                    student's address gets `item` and `sort=structure`
    POST change                     one JSON message of `changes.py`. Replies with a `Saved`, or
                                    with {"error": words} and a status of 400 or more
    POST export                     a form with `format` (moodle, canvas, ..., junit), the file
                                    `sheet`, and optionally `grade_column`, `comment_column`,
                                    `scale` (yes or no) and `overwrite`. Replies with
                                    {"files": [names], "messages": [lines], "complete": bool}
    GET  exports/NAME               one of those files, as a download

While names are hidden, the templates are given results whose `id` is an alias, with no name in
them. A page always names a student by the `id` that it was given.
"""

import hmac
import json
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from threading import Lock
from urllib.parse import urlencode

import msgspec
from flask import Blueprint, Flask, Response, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from grader.common import text
from grader.common.errors import GraderError, UsageError
from grader.marking import changes, commands, saving
from grader.marking.pages import Pages
from grader.marking.session import Session

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 20 << 20
_MAX_CHANGE_BYTES = 1 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}


def create(session: Session, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.before_request(partial(_require_own_page, token, port))
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, lambda error: _error(error.code, error.description))
    app.register_error_handler(UsageError, lambda error: _error(400, str(error)))
    app.register_error_handler(GraderError, lambda error: _error(500, str(error)))
    app.register_error_handler(OSError, lambda error: _error(500, str(error)))

    pages = Pages(session, f"/{token}/")
    app.register_blueprint(_reading_routes(session, pages), url_prefix=pages.root)
    app.register_blueprint(_writing_routes(session), url_prefix=pages.root)
    return app


def _require_own_page(token: str, port: int) -> None:
    """Refuse a request without the token, from another site, or for another host name."""
    host = request.headers.get("Host")  # Another name means DNS rebinding.
    if host not in (f"{HOST}:{port}", f"localhost:{port}"):
        abort(403, "this server answers only at the address that `grader review` printed")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        abort(403, "this server answers only its own pages")
    given = request.path.removeprefix("/").partition("/")[0]
    if not hmac.compare_digest(given.encode(), token.encode()):
        abort(403, "open the whole address that `grader review` printed")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _error(status: int, words: str) -> Response:
    if request.method == "POST":
        return _json({"error": words}, status)
    return Response(f"error: {text.printable(words)}\n", status, mimetype="text/plain")


def _json(reply: object, status: int = 200) -> Response:
    return Response(json.dumps(msgspec.to_builtins(reply)), status, mimetype="application/json")


def _reading_routes(session: Session, pages: Pages) -> Blueprint:
    routes = Blueprint("reading", __name__)

    def serve(render: Callable[[], bytes | None], mimetype: str = "text/html") -> Response:
        with session.up_to_date():
            content = render()
        if content is None:
            abort(404, f"there is no such page. The class is at {pages.root}index.html")
        return Response(content, mimetype=mimetype)

    def download(render: Callable[[], bytes | None]) -> Response:
        response = serve(render, "application/octet-stream")
        response.headers["Content-Disposition"] = "attachment"
        return response

    @routes.get("/")
    @routes.get("/index.html")
    def class_page() -> Response:
        return serve(pages.class_page)

    @routes.get("/roster.js")
    def roster() -> Response:
        return serve(pages.roster, "text/javascript")

    @routes.get("/students/<name>")
    def student(name: str) -> Response:
        if name.endswith(".ipynb"):
            return download(partial(pages.notebook, name))
        return serve(partial(pages.student, name))

    @routes.get("/feedback/<name>")
    def feedback(name: str) -> Response:
        return serve(partial(pages.feedback, name))

    @routes.get("/pictures/<name>")
    def picture(name: str) -> Response:
        return serve(partial(session.read_file, "pictures", name), "image/png")

    @routes.get("/exports/<name>")
    def exported(name: str) -> Response:
        return download(lambda: session.read_file(name) if name in session.exported else None)

    @routes.get("/next")
    def next_unmarked() -> ResponseReturnValue:
        item = request.args.get("item", "")
        with session.up_to_date():
            page = pages.next_unmarked(item, request.args.get("after", ""))
        if not page:
            return redirect(f"index.html?{urlencode({'done': item})}")
        return redirect(f"students/{page}?{urlencode({'item': item, 'sort': 'structure'})}")

    return routes


def _writing_routes(session: Session) -> Blueprint:
    routes = Blueprint("writing", __name__)
    exporting = Lock()

    @routes.post("/change")
    def change() -> Response:
        return _json(saving.save(session, _parse_change()))

    @routes.post("/export")
    def export() -> Response:
        upload = request.files.get("sheet")
        with exporting:
            session.write_reports()
            outcome = commands.export(
                session.folder, request.form, upload.read() if upload else b""
            )
        session.exported.update(outcome.files)
        return _json(outcome)

    return routes


def _parse_change() -> changes.Change:
    if not request.is_json:
        abort(415, "a change must be JSON")
    if (request.content_length or 0) > _MAX_CHANGE_BYTES:
        abort(413, f"a change may be at most {_MAX_CHANGE_BYTES >> 20} MB")
    try:
        # Unlike msgspec's parser, this one reads the lone surrogates that an id may hold.
        message = json.loads(request.get_data(), parse_float=Decimal)
        change: changes.Change = msgspec.convert(message, changes.Change)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"the change is not valid: {error}") from None
    return change
