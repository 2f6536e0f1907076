"""Settings, each read from the environment variable LSTMTD_<NAME>."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from lstmtd_model.validation import InputError, OverLimit, clean_key, explain
from lstmtd_model.versions import ENGINE_VERSION, RELEASE

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _cores() -> int:
    """Within a container's quota, and the cores that this process is bound to."""
    from loky import cpu_count

    return int(cpu_count())


def _clean(key: SecretStr) -> SecretStr:
    return SecretStr(clean_key(key.get_secret_value()))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LSTMTD_", env_ignore_empty=True)

    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("lstmtd"))
    database_url: SecretStr | None = None
    api_key: Annotated[SecretStr, AfterValidator(_clean)] | None = None
    url: str | None = None
    root_path: Annotated[str, AfterValidator(lambda path: f"/{path.strip('/')}".rstrip("/"))] = ""
    cors_origins: str = ""
    models: str = ""  # Python files, separated like PATH
    workers: PositiveInt = Field(default_factory=_cores)
    engine: Literal["vector", "numpy"] = "vector"
    gpu: bool = False
    gpu_min_networks: PositiveInt = 4096
    scheduler: str | None = None
    certificates: Folder | None = None

    unit_s: PositiveFloat = 0.5
    unit_timeout_s: PositiveFloat = 300
    unit_attempts: PositiveInt = 8
    worker_timeout_s: PositiveFloat = 30
    lease_s: PositiveFloat = 5

    max_body_bytes: PositiveInt = 1_000_000
    max_upload_bytes: PositiveInt = 50_000_000
    max_trace_bytes: PositiveInt = 200_000_000
    max_unpacked_bytes: PositiveInt = 200_000_000
    max_rows: PositiveInt = 1_000_000
    max_bundle_bytes: PositiveInt = 2_000_000_000
    max_nesting: PositiveInt = 16
    max_networks: PositiveInt = 500_000
    max_conditions: PositiveInt = 20_000
    max_tasks: PositiveInt = 1000
    max_spec_bytes: PositiveInt = 100_000_000
    max_design_size: PositiveInt = 5_000_000
    max_network_steps: PositiveInt = 10**13
    max_stored_values: PositiveInt = 200_000_000
    max_returned_values: PositiveInt = 10_000_000
    max_shapes: PositiveInt = 64
    max_queued_per_key: PositiveInt = 200
    max_requests_per_minute: PositiveInt = 60_000
    max_streams: PositiveInt = 500

    @classmethod
    def read(cls, **overrides: object) -> "Settings":
        try:
            return cls(**{k: v for k, v in overrides.items() if v is not None})  # type: ignore[arg-type]
        except ValidationError as error:
            field, message = explain(error.errors(include_input=False)).problems[0]
            raise InputError(f"LSTMTD_{field.upper()}", message) from None

    @property
    def model_paths(self) -> list[Path]:
        return [Path(name).expanduser().resolve() for name in self.models.split(os.pathsep) if name]

    @property
    def identity(self) -> str:
        """What two servers must share to give the same answers."""
        database = self.database_url.get_secret_value() if self.database_url else ""
        text = repr((RELEASE, ENGINE_VERSION, self.engine, self.root_path, database))
        return hashlib.sha256(text.encode()).hexdigest()

    def check(self, limit: str, amount: float, field: str, what: str, cure: str) -> None:
        """Refuse input whose `amount` of `what` is past a limit."""
        if amount > (most := getattr(self, limit)):
            raise OverLimit(
                field,
                f"{amount:,.0f} {what} are over this server's limit of {most:,} "
                f"(LSTMTD_{limit.upper()}); {cure}",
            )
