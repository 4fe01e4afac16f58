"""The settings of the gateway and the workers, read from ``ICER_*`` environment variables."""

from pathlib import Path
from typing import Any

from pydantic import ByteSize, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from icer_core.errors import IcerError

_GIB = 2**30
_DRIVERS = ("postgresql", "postgresql+psycopg", "sqlite")


class SetupError(IcerError):
    """The service cannot start with these settings, or on this database."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ICER_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("icer-data")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    device: str = "auto"
    lease_seconds: float = Field(30, ge=1, le=3600)

    max_upload_bytes: ByteSize = Field(ByteSize(2 * _GIB), gt=0)
    max_decoded_bytes: ByteSize = Field(ByteSize(4 * _GIB), gt=0)
    helper_processes: int = Field(2, ge=1, le=64)
    helper_backlog: int = Field(64, ge=1)
    helper_seconds: float = Field(300, gt=0, le=86_400)
    helper_memory_bytes: ByteSize = Field(ByteSize(16 * _GIB), ge=_GIB // 2)

    # Reserved names. To ignore them would leave a service open, or its files on a local disk,
    # while its operator believes otherwise.
    api_keys: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)

    @field_validator("api_keys", "storage_url")
    @classmethod
    def _refuse_reserved(cls, value: str | None) -> None:
        if value is not None:
            raise ValueError("this version does not support it. Unset it")

    @field_validator("data_dir")
    @classmethod
    def _make_absolute(cls, value: Path) -> Path:
        return value.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, value: str | None) -> str | None:
        if value is None:
            return None
        remedy = "write postgresql://USER:PASSWORD@HOST:5432/NAME, or sqlite:///PATH"
        try:
            url = make_url(value)
        except (ArgumentError, ValueError):
            raise ValueError(remedy) from None
        in_memory = url.drivername == "sqlite" and url.database in (None, "", ":memory:")
        if url.drivername not in _DRIVERS or in_memory:
            raise ValueError(remedy)
        return value

    @field_validator("broker_url")
    @classmethod
    def _check_broker(cls, value: str | None) -> str | None:
        if value is not None and not value.startswith(("redis://", "rediss://")):
            raise ValueError("write redis://HOST:6379/0, or rediss:// for TLS")
        return value

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir / "icer.db"))
        return make_url(self.database_url)


def load_settings(**flags: Any) -> Settings:
    """The environment's settings, overridden by the ``flags`` that are not None."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        # The value is left out, since it may hold a password.
        faults = (
            f"ICER_{str(e['loc'][0]).upper()}: {e['msg'].removeprefix('Value error, ')}."
            for e in error.errors()
        )
        raise SetupError(" ".join(faults)) from None
