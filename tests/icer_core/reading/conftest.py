import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """Each test writes its files under plain names."""
    monkeypatch.chdir(tmp_path)
