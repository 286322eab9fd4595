"""Starts measuring in a Python that has no casewright installed, as casewright.pth does elsewhere.

`run --python` puts this folder on PYTHONPATH. Any Python that the program starts will run this
file, however old, so it keeps to syntax that all of them read.
"""

import os
import sys

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120
_OLDEST = (3, 11)


def _run_hidden_sitecustomize() -> None:
    """Take this folder off the path, and run the `sitecustomize` that it hid, if there is one."""
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def _join_run() -> None:
    """Import casewright from where it is, so that nothing installed beside it can be imported."""
    from importlib.util import module_from_spec, spec_from_file_location
    from pathlib import Path

    if "casewright" in sys.modules:  # It is installed after all, and casewright.pth has joined.
        return
    spec = spec_from_file_location("casewright", Path(_FOLDER).parents[3] / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = package = module_from_spec(spec)
    spec.loader.exec_module(package)
    from casewright.sources.python.recording import plugin_finder, session

    sys.meta_path.append(plugin_finder.PluginFinder())
    session.join()


try:
    _run_hidden_sitecustomize()
finally:
    if "CASEWRIGHT_RUN" in os.environ and sys.version_info >= _OLDEST:
        _join_run()
