from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sandbox.egress.settings import EgressSettings

MIB = 1024 * 1024
_IMAGE_NAME = r"^[A-Za-z0-9][A-Za-z0-9._:/@-]*$"


class SandboxSettings(EgressSettings):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    backend: Literal["auto", "docker", "bubblewrap", "off"] = Field(
        default="auto", description="What runs the sandbox; auto tries Docker, then bubblewrap"
    )
    image: str = Field(
        default="greenroom-sandbox:1",
        pattern=_IMAGE_NAME,
        description="Docker image of the sandbox; any with python3 and sh will do",
    )
    base_image: str = Field(
        default="debian:bookworm-slim",
        pattern=_IMAGE_NAME,
        description="Debian or Ubuntu image on which `greenroom setup` builds that image",
    )
    runtime: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$",
        description="Docker runtime of the sandbox, such as runsc for gVisor",
    )
    memory_mb: int = Field(default=2048, ge=64, description="Memory of one session, in MiB")
    cpus: float = Field(default=2, ge=0.01, description="Processor cores of one session")
    processes: int = Field(default=512, ge=16, description="Processes and threads of one session")
    command_seconds: float = Field(
        default=300, gt=0, le=86_400, description="Time limit of one command"
    )
    output_bytes: int = Field(
        default=30_000,
        ge=200,
        le=1_000_000,
        description="Output kept of one command, and characters in one page of a file",
    )
    flood_mb: int = Field(
        default=100, ge=1, description="Output at which a command is ended, in MiB"
    )
    disk_mb: int = Field(
        default=1024, ge=1, description="Disk space of one session's workspace and home, in MiB"
    )
    checkpoints: int = Field(default=10, ge=1, description="Checkpoints kept of one workspace")
    checkpoints_mb: int = Field(
        default=1024,
        ge=0,
        description="Old content in one workspace's checkpoints, in MiB; the newest always stays",
    )
    max_running: int = Field(default=16, ge=1, description="Sandboxes that run at one time")
    idle_seconds: float = Field(
        default=900, gt=0, description="Time without use after which a sandbox is stopped"
    )

    @model_validator(mode="after")
    def _runtime_needs_docker(self) -> Self:
        if self.runtime and self.backend == "bubblewrap":
            raise ValueError("a runtime needs the docker back end")
        return self

    @property
    def memory_bytes(self) -> int:
        return self.memory_mb * MIB

    @property
    def disk_bytes(self) -> int:
        return self.disk_mb * MIB

    @property
    def scratch_bytes(self) -> int:
        """Size of /tmp and of /dev/shm. They live in memory, and must leave room for commands."""
        return self.memory_bytes // 3
