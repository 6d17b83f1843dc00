import shutil
from functools import cache

import pytest
from tiny import BUILDERS


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A checkpoint's folder and its use, by its builder's name. Tests share it."""

    @cache
    def build(name):
        folder = tmp_path_factory.mktemp(name)
        return folder, BUILDERS[name](folder)

    return build


@pytest.fixture
def copy_of(saved, tmp_path):
    return lambda name: shutil.copytree(saved(name)[0], tmp_path / name)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """An empty one."""
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
