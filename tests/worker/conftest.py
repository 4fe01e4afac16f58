import pytest


@pytest.fixture(autouse=True)
def _one_thread_per_child(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
