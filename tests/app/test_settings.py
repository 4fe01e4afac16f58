import pytest

from icer_app.settings import Settings, SetupError, load_settings
from tests.support.programs import ROOT


def test_a_flag_beats_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("ICER_DATA_DIR", str(tmp_path / "a"))
    monkeypatch.setenv("ICER_MAX_UPLOAD_BYTES", "1MiB")
    monkeypatch.setenv("ICER_BROKER_URL", "")
    settings = load_settings(data_dir=None)
    assert settings.database.database == str(tmp_path / "a" / "icer.db")
    assert (settings.max_upload_bytes, settings.broker_url) == (2**20, None)
    assert load_settings(data_dir=tmp_path / "b").data_dir == tmp_path / "b"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ICER_DATABASE_URL", "mysql://me:hunter2@localhost/icer"),
        ("ICER_DATABASE_URL", "hunter2"),
        ("ICER_DATABASE_URL", "sqlite://"),
        ("ICER_BROKER_URL", "amqp://me:hunter2@localhost"),
        ("ICER_LEASE_SECONDS", "0"),
        ("ICER_MAX_UPLOAD_BYTES", "lots"),
        ("ICER_API_KEYS", "me:hunter2,you:hunter2"),
        ("ICER_API_KEYS", "hunter2,me:"),
        ("ICER_API_KEYS", "me:hunter2 you:other"),
        ("ICER_API_KEYS", ","),
        ("ICER_KEYLESS_HOSTS", "http://icer.lan:8000"),
        ("ICER_RETENTION_DAYS", "0"),
        ("ICER_STORAGE_URL", "s3://me:hunter2@bucket"),
    ],
)
def test_a_bad_setting_is_named_but_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_an_owner_may_have_several_keys_and_a_bare_secret_is_its_own_owner(monkeypatch):
    monkeypatch.setenv("ICER_API_KEYS", "ann:one, ann:t:w:o,hunter2,hunter3")
    settings = load_settings()
    ann, also_ann, *bare = (settings.api_keys[s] for s in ("one", "t:w:o", "hunter2", "hunter3"))
    assert ann == also_ann == "ann"
    assert len(set(bare)) == 2
    assert "hunter" not in f"{bare} {settings!r}"


@pytest.mark.parametrize("file", ["docs/operations.md", "docker-compose.yml"])
def test_every_setting_is_documented_and_reaches_the_containers(file):
    text = (ROOT / file).read_text()
    assert [name for name in Settings.model_fields if f"ICER_{name.upper()}" not in text] == []


def test_another_platform_is_refused_in_a_sentence(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="Linux and macOS"):  # noqa: PT012
        patch.setattr("sys.platform", "win32")
        load_settings()
