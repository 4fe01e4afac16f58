import pytest
from click.testing import CliRunner

from icer import Client
from icer.cli import main
from tests.support.live import KEY, frames


@pytest.fixture
def client(live):
    with Client(live.url, KEY) as client:
        yield client


@pytest.fixture
def icer(live, tmp_path, monkeypatch):
    """Runs a command in a folder that holds the two tables."""
    monkeypatch.chdir(tmp_path)
    for name, table in frames().items():
        table.to_csv(f"{name}.csv")
    env = {"ICER_URL": live.url, "ICER_API_KEY": KEY, "ICER_DEVICE": "cpu"}
    return lambda *arguments: CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)
