"""The server's settings. Each is also a `FAIRSLATE_*` variable."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits

PREFIX = "FAIRSLATE_"
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # set when there are several workers


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    workers: PositiveInt = Field(1, description="Web worker processes. Lanes and queues are per worker.")
    data_dir: Path = Field(Path("fairslate-data"), description="The SQLite store, the index and spooled uploads.")
    database_url: SecretStr | None = Field(None, description="`postgresql://user:password@host/database`.")

    api_key: SecretStr | None = Field(None, description="When set, reads need this key or the admin key.")
    admin_key: SecretStr | None = Field(None, description="When set, writes need this key.")
    allow_keyless_writes: bool = Field(False, description="Accept writes without an admin key on any `host`.")

    quick_body_bytes: PositiveInt = Field(256 * 1024, description="A larger body goes to the bulk lane.")
    quick_queue: NonNegativeInt = Field(256, description="Requests that may wait for the event loop.")
    search_threads: PositiveInt = Field(1, description="Searches of ordinary length at one time.")
    search_queue: NonNegativeInt = Field(64, description="Requests that may wait for one, or go on after their turn.")
    solver_processes: PositiveInt = Field(2, description="Processes for CP-SAT and for searches of high effort.")
    solver_queue: NonNegativeInt = Field(16, description="Requests that may wait for one.")
    bulk_processes: PositiveInt = Field(2, description="Processes for big bodies, batches, frontiers and uploads.")
    bulk_queue: NonNegativeInt = Field(16, description="Requests that may wait for one.")
    write_queue: NonNegativeInt = Field(64, description="Writes that may wait.")
    max_wait_seconds: PositiveFloat = Field(2, description="How long a single list or prediction may wait in a queue.")
    head_timeout_seconds: PositiveFloat = Field(10, description="How long a request's line and headers may take.")
    min_body_rate: PositiveFloat = Field(500, description="Bytes a second at which a body must come.")
    body_timeout_seconds: PositiveFloat = Field(30, description="How long a body may pause, or lag behind that rate.")
    drain_seconds: PositiveInt = Field(25, description="How long requests may go on after SIGTERM.")

    record_bytes: PositiveInt = Field(2**30, description="All the requests that policies `record`; the oldest go.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="`info` logs requests.")

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_a_service_link(cls, port: Any) -> Any:
        """Kubernetes sets FAIRSLATE_PORT=tcp://... in every pod beside a Service named fairslate."""
        if str(port).startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @property
    def store_url(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None

    @property
    def run_dir(self) -> Path:
        """For files that mean nothing once the server has stopped."""
        return self.data_dir / "run"


def variable(setting: str) -> str:
    return PREFIX + setting.upper()


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"{variable(str(fault['loc'][0]))}={fault['input']!r}: {fault['msg']}" for fault in error.errors())
        raise InvalidRequestError("; ".join(faults)) from None
