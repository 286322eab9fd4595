"""The workbench: a local page on which to edit, generate, look and save."""

import contextlib
import importlib.util
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from casewright.core.diagnostics import UsageError

_LOOPBACK = "127.0.0.1"


def serve(folder: Path, port: int, *, browser: bool, announce: Callable[[str], object]) -> None:
    """Serve until Ctrl-C. `announce` gets the address once it listens. Raises `UsageError`."""
    specs = [importlib.util.find_spec(name) for name in ("nicegui", "starlette", "uvicorn")]
    if not (all(specs) and specs[0] and specs[0].origin):
        raise UsageError("the workbench is an extra; install it with: pip install 'casewright[ui]'")
    import uvicorn

    from casewright.workbench.app import application

    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise UsageError(f"port {port}: {error.strerror}; give another --port, or 0") from None
    with listener, contextlib.suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        # Of NiceGUI we use only the build of CodeMirror in its wheel.
        editor = Path(specs[0].origin).parent / "elements" / "codemirror" / "dist"
        app = application(folder, port, editor, is_stopping=lambda: server.should_exit)
        config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1)
        server: uvicorn.Server = uvicorn.Server(config)
        announce(address := f"http://{_LOOPBACK}:{port}/")
        if browser:  # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])
