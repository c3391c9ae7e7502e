"""The `LEAFSCOUT_*` and `AWS_*` environment variables."""

import os
from datetime import time
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import site_cache_path, user_cache_path, user_data_path
from pydantic import (
    AliasChoices,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from errors import LeafscoutError
from worker.ingest.key_patterns import compile_pattern

DEFAULT_PORT = 8040
SCHEMES = {
    "database_url": ("postgresql", "postgres"),
    "redis_url": ("redis", "rediss"),
    "s3_url": ("https", "http"),
    "public_s3_url": ("https", "http"),
    "pages_url": ("https", "http"),
    "sqs_url": ("https", "http"),
    "webhook_url": ("https", "http"),
}


def _default_cache() -> Path:
    # Root runs Postgres as another user, who cannot reach programs under root's home.
    return (site_cache_path if os.geteuid() == 0 else user_cache_path)("leafscout")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LEAFSCOUT_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("leafscout"))
    cache: Path = Field(default_factory=_default_cache)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    database_url: str | None = Field(default=None, repr=False)
    redis_url: str | None = Field(default=None, repr=False)
    s3_url: str | None = Field(
        default=None, validation_alias=AliasChoices("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    )
    bucket: str | None = None
    source_buckets: Annotated[list[str], NoDecode] = []
    key_patterns: Annotated[list[str], NoDecode] = []
    token: SecretStr | None = Field(default=None, min_length=16)
    public_s3_url: str | None = None
    pages_url: str | None = None
    sqs_url: str | None = None
    catch_up_minutes: int = Field(default=60, ge=0, le=100_000)
    webhook_url: str | None = Field(default=None, repr=False)
    report_at: time = time(6)
    report_time_zone: ZoneInfo | None = None
    keep_photos_days: int | None = Field(default=None, ge=1, le=36_500)
    lease_s: float = Field(default=25, ge=2, le=3600)
    hang_s: float = Field(default=300, ge=2, le=86400)

    @field_validator("source_buckets", "key_patterns", mode="before")
    @classmethod
    def _listed(cls, typed: str | list[str]) -> list[str]:
        parts = typed.split(",") if isinstance(typed, str) else typed
        return [part.strip() for part in parts if part.strip()]

    @field_validator("report_at", mode="before")
    @classmethod
    def _padded(cls, typed: str | time) -> str | time:
        return typed.strip().zfill(5) if isinstance(typed, str) else typed

    @field_validator("key_patterns")
    @classmethod
    def _readable(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            compile_pattern(pattern)
        return patterns

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator(*SCHEMES)
    @classmethod
    def _well_formed(cls, url: str | None, info: ValidationInfo) -> str | None:
        """A misread URL would put part of its password in the host name, and so in errors."""
        if url is None:
            return None
        schemes = SCHEMES[str(info.field_name)]
        try:
            parts = urlsplit(url)
            _ = parts.port
            clear = "@" not in parts.path + parts.fragment and parts.netloc.count("@") < 2
        except ValueError:
            clear = False
        if not clear:
            raise ValueError("check the port, and percent-encode any @ / ? # [ ] in the password")
        if parts.scheme.partition("+")[0] not in schemes:
            raise ValueError(f"it must start with {schemes[0]}://")
        return url

    @field_validator("pages_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        """Spelt as a browser spells it when it says where a form came from."""
        if url is None:
            return None
        parts = urlsplit(url.strip().lower())
        if not parts.hostname or parts.username or parts.path.strip("/") or parts.query:
            raise ValueError("give only the scheme, host and port, as in https://farm.example")
        usual_port = ":443" if parts.scheme == "https" else ":80"
        return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"

    def all_local(self) -> "Settings":
        return self.model_copy(update=dict.fromkeys([*SCHEMES, "bucket"]))


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        name = "AWS_ENDPOINT_URL" if name.startswith("AWS") else f"LEAFSCOUT_{name.upper()}"
        cause = fault["msg"].removeprefix("Value error, ")
        raise LeafscoutError(f"{name} is not valid: {cause}") from None
