import pytest

from support.c_programs import program


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty current folder."""
    program("cc")
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder
