import os
import socket

import pytest
import uvloop

pytest_plugins = ["tests.engines", "tests.room"]


def pytest_asyncio_loop_factories(config, item):
    return {"uvloop": uvloop.new_event_loop}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI every real component is there, so a skip hides a broken one."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure under CI=true: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def refusing_url():
    """An address of ours where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, refusing_url):
    """No test reaches the developer's settings, keys, Ollama, engine or chat platforms."""
    for name in os.environ:
        if name.startswith("GREENROOM_") or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(home)
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "share"))
    monkeypatch.setenv("OLLAMA_HOST", refusing_url)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/no-engine.sock")
    monkeypatch.setenv("GREENROOM_WEB__PORT", "0")
