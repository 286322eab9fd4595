"""Finds the git checkout of a file, and a path for the file that is the same in any checkout."""

import os
from pathlib import Path


def repository_root(folder: Path) -> Path | None:
    """The top of the git checkout that holds this absolute folder, if any does."""
    # In a worktree or a submodule, `.git` is a file.
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def portable_path(name: str, root: Path) -> Path:
    """The path from the top of the repository to the file that `name` means in the folder `root`.

    Outside a repository the path starts at `root`. A file that is elsewhere keeps its name.
    """
    root = root.resolve()
    path = Path(os.path.realpath((root / name).parent), Path(name).name)
    tops = repository_root(root), repository_root(path.parent), root
    inside = (path.relative_to(top) for top in tops if top and path.is_relative_to(top))
    return next(inside, Path(name))
