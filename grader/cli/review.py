"""`grader review`: serves the marking pages until it is stopped."""

import logging
import secrets
import signal
import socket
import sys
import webbrowser
from pathlib import Path
from threading import Thread

from waitress.server import create_server

from grader.common.errors import GraderError, UsageError
from grader.marking import app
from grader.marking.session import Session
from grader.report import terminal


def run(
    folder: Path, marker: str, no_browser: bool, portable: bool, require_isolation: bool
) -> int:
    # A results folder never remembers the options that waive isolation.
    options = ["--portable"] if portable else []
    options.append("--require-isolation" if require_isolation else "--no-require-isolation")
    session = Session(folder.resolve(), marker, options)
    listener = socket.create_server((app.HOST, 0))  # The system picks a free port.
    port, token = listener.getsockname()[1], secrets.token_hex(16)
    server = create_server(
        app.create(session, token, port),
        sockets=[listener],
        max_request_body_size=2 * app.MAX_UPLOAD_BYTES,  # Flask refuses less, with a message.
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every busy moment.
    for name in "SIGTERM", "SIGHUP":  # Stop as for Ctrl-C, unless `nohup` says to go on.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)

    address = f"http://{app.HOST}:{port}/{token}/index.html"
    terminal.say(f"Marking as {marker}. Each change is saved at once, and Ctrl-C stops.\n{address}")
    sys.stdout.flush()
    if not no_browser:  # A text browser would block until it is closed.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.run()  # It returns after Ctrl-C.
    server.close()

    try:  # Nothing is printed first, because the terminal may be gone.
        session.write_reports()
    except (UsageError, GraderError) as error:
        terminal.warn(f"your marks are saved, but the reports don't have them yet: {error}")
    return 0
