"""The settings of the gateway and the workers, read from ``ICER_*`` environment variables."""

import hashlib
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs, urlsplit

from pydantic import ByteSize, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from icer_core.errors import IcerError
from icer_core.option_set import reason_for

_GIB = 2**30
_YEAR = 365 * 86_400
_DRIVERS = ("postgresql", "postgresql+psycopg", "sqlite")
_CERTIFICATE_CHECKS = ("required", "optional", "none")

PATH_PREFIX = re.compile(r"(/[\w~-][\w.~-]{0,99}){1,10}", re.ASCII)


class SetupError(IcerError):
    """The service cannot start with these settings, or on this database."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ICER_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("icer-data")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)
    device: str = "auto"

    api_keys: Annotated[dict[str, str], NoDecode] = Field({}, repr=False)  # secret -> owner
    operators: Annotated[list[str], NoDecode] = []
    keyless_hosts: Annotated[list[str], NoDecode] = []
    root_path: str = ""
    client_seconds: float = Field(60, gt=0, le=86_400)

    lease_seconds: float = Field(30, ge=1, le=3600)
    checkpoint_seconds: float = Field(30, ge=0, le=_YEAR)
    retention_days: float | None = Field(None, gt=0, le=36_500)
    orphan_seconds: float = Field(3600, ge=1, le=_YEAR)

    max_upload_bytes: ByteSize = Field(ByteSize(2 * _GIB), gt=0)
    max_decoded_bytes: ByteSize = Field(ByteSize(4 * _GIB), gt=0)
    max_samples: int = Field(20_000_000, ge=1)
    max_features: int = Field(5_000_000, ge=1)
    max_views: int = Field(32, ge=1, le=32)
    max_clusters: int = Field(1000, ge=2, le=1000)
    max_queued_jobs: int = Field(1000, ge=1)
    max_running_jobs: int | None = Field(None, ge=1)
    max_stored_bytes: ByteSize | None = Field(None, gt=0)
    max_training_seconds: float = Field(86_400, gt=0, le=_YEAR)
    max_training_memory_bytes: ByteSize = Field(ByteSize(64 * _GIB), gt=0)

    helper_processes: int = Field(2, ge=1, le=64)
    helper_backlog: int = Field(64, ge=1)
    helper_seconds: float = Field(300, gt=0, le=86_400)
    helper_memory_bytes: ByteSize = Field(ByteSize(16 * _GIB), ge=_GIB // 2)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_keys(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        owners: dict[str, str] = {}
        for position, entry in enumerate(value.strip().removesuffix(",").split(","), 1):
            owner, colon, secret = (part.strip() for part in entry.partition(":"))
            if not colon:  # the owner's name is stored, so it must not be the secret itself
                owner, secret = f"key:{hashlib.sha256(owner.encode()).hexdigest()[:32]}", owner
            if not owner or not re.fullmatch(r"[!-~]+", secret):
                raise ValueError(
                    f"entry {position} is not owner:secret. Separate entries with commas, and "
                    "write secrets in ASCII with no spaces"
                )
            if owners.setdefault(secret, owner) != owner:
                raise ValueError(f"entry {position} has another owner's secret. Give it its own")
        return owners

    @field_validator("operators", mode="before")
    @classmethod
    def _split_owners(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [owner.strip() for owner in value.split(",") if owner.strip()]

    @field_validator("root_path")
    @classmethod
    def _check_prefix(cls, value: str) -> str:
        if (prefix := value.rstrip("/")) and not PATH_PREFIX.fullmatch(prefix):
            raise ValueError("write the path under which the proxy offers the service, as in /icer")
        return prefix

    @field_validator("keyless_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        hosts = [host.strip().lower() for host in value.split(",")]
        if not all(re.fullmatch(r"\*|[\w.-]+|\[[0-9a-f:.]+\]", host) for host in hosts):
            raise ValueError("write host names or addresses with no port, as in icer.lan,10.0.0.5")
        return hosts

    @field_validator("storage_url")
    @classmethod
    def _check_storage(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", value):
            raise ValueError(
                "write s3://BUCKET or s3://BUCKET/PREFIX. The address and the credentials go in "
                "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        return value

    @field_validator("data_dir")
    @classmethod
    def _make_absolute(cls, value: Path) -> Path:
        return value.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, value: str | None) -> str | None:
        if value is None:
            return None
        with suppress(ArgumentError, ValueError):
            url = make_url(value)
            in_memory = url.drivername == "sqlite" and url.database in (None, "", ":memory:")
            if url.drivername in _DRIVERS and not in_memory:
                return value
        raise ValueError("write postgresql://USER:PASSWORD@HOST:5432/NAME, or sqlite:///PATH")

    @field_validator("broker_url")
    @classmethod
    def _check_broker(cls, value: str | None) -> str | None:
        if value is not None and not value.startswith(("redis://", "rediss://")):
            raise ValueError("write redis://HOST:6379/0, or rediss:// for TLS")
        for check in parse_qs(urlsplit(value or "").query).get("ssl_cert_reqs", []):
            if check.lower().removeprefix("cert_") not in _CERTIFICATE_CHECKS:
                raise ValueError("ssl_cert_reqs may be required, optional or none")
        return value

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir / "icer.db"))
        return make_url(self.database_url)


def load_settings(**flags: Any) -> Settings:
    """The environment's settings, overridden by the ``flags`` that are not None."""
    if sys.platform not in ("linux", "darwin"):
        raise SetupError(
            f"The ICER service runs on Linux and macOS, not on {sys.platform}: use Docker or WSL."
        )
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        # The value is left out, since it may hold a password.
        faults = (f"ICER_{str(e['loc'][0]).upper()}: {reason_for(e)}." for e in error.errors())
        raise SetupError(" ".join(faults)) from None
