import shutil

import pytest
from docs.manual import TUTORIAL


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Work in a folder that has only the tutorials' files, where a clone has them."""
    results = shutil.ignore_patterns("epident-*")
    shutil.copytree(TUTORIAL, tmp_path / "examples" / "tutorial", ignore=results)
    monkeypatch.chdir(tmp_path)
    return tmp_path
