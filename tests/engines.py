"""Fixtures that give a test a real sandbox back end, or skip it and say what is missing.

Each sets the bot's environment variables and returns them.
"""

import asyncio
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings

# Read once, before the `isolated` fixture hides them. No other engine is ever used.
ENGINE = os.environ.get("DOCKER_HOST")
IMAGE = os.environ.get("GREENROOM_SANDBOX__IMAGE") or SandboxSettings().image
BASE_IMAGE = os.environ.get("GREENROOM_SANDBOX__BASE_IMAGE")


@functools.cache
def _problem(backend):
    if backend == "docker" and not ENGINE:
        return "DOCKER_HOST names no Docker engine (.ci/engine starts one)"
    sandboxes = Sandboxes(SandboxSettings(backend=backend, image=IMAGE), Path("unused"))
    # On a thread, because an async test may ask for a fixture while its loop runs.
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        if ENGINE:
            patch.setenv("DOCKER_HOST", ENGINE)
        status = thread.submit(asyncio.run, sandboxes.probe()).result()
    return None if status.backend else status.detail


def _use(backend, monkeypatch):
    if problem := _problem(backend):
        pytest.skip(problem)
    variables = {
        "GREENROOM_SANDBOX__BACKEND": backend,
        "GREENROOM_SANDBOX__IMAGE": IMAGE,
        "DOCKER_HOST": ENGINE if backend == "docker" else os.environ["DOCKER_HOST"],
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def docker_backend(isolated, monkeypatch):
    return _use("docker", monkeypatch)


@pytest.fixture
def bubblewrap_backend(isolated, monkeypatch):
    return _use("bubblewrap", monkeypatch)


@pytest.fixture
def any_backend(isolated, monkeypatch):
    return _use("bubblewrap" if _problem("docker") else "docker", monkeypatch)
