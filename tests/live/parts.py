"""The real programs and models of `make test-live`. They are installed once, under LIVE_DIR."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib
import urllib.request
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("LIVE_DIR") or "~/.cache/greenroom/live").expanduser().resolve()
# Read at import, before the `isolated` fixture hides them.
ENVIRONMENT = dict(os.environ)
WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL = os.environ.get("LIVE_MODEL") or "greenroom-smollm2"
WHISPER = "openai/whisper-tiny"
TORCH = "torch==2.13.0"

# The weights come with no template that Ollama can use. This is ChatML, with tools.
MODELFILE = '''FROM .
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ .System }}{{ if .Tools }}

You have access to the following tools:
<tools>{{ range .Tools }}
{{ json .Function }}{{ end }}
</tools>
To use one, reply with only:
<tool_call>{"name": "the tool's name", "arguments": {"argument": "value"}}</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(*command, **options):
    options.setdefault("env", ENVIRONMENT)
    return subprocess.run(["nice", *map(str, command)], check=True, **options)


def program(name, how_to_get_it):
    return shutil.which(name) or pytest.fail(f"{name} is missing: {how_to_get_it}", pytrace=False)


def whisper_python():
    """An environment of its own, with the `whisper` extra's libraries."""
    python, done = FOLDER / "venv/bin/python", FOLDER / "venv/installed"
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    wanted = [TORCH, *project["project"]["optional-dependencies"]["whisper"]]
    if not done.exists() or done.read_text() != str(wanted):
        print(f"\nInstalling {', '.join(wanted)} into {python.parents[1]}")
        run(sys.executable, "-m", "venv", python.parents[1])
        run(python, "-m", "pip", "install", "--quiet", *wanted)
        done.write_text(str(wanted))
    return python


def download(name, *files):
    """Returns the model's folder."""
    code = (
        "import sys, huggingface_hub as hub; print(hub.snapshot_download("
        "sys.argv[1], allow_patterns=sys.argv[2:], ignore_patterns='*/*'))"
    )
    done = run(whisper_python(), "-c", code, name, *files, stdout=subprocess.PIPE, text=True)
    return Path(done.stdout.strip())


@contextlib.contextmanager
def ollama():
    """Yields the address of a server that has MODEL."""
    with contextlib.ExitStack() as stack:
        host = ENVIRONMENT.get("OLLAMA_HOST") or stack.enter_context(_own_server())
        url = (host if "://" in host else f"http://{host}").rstrip("/")
        try:
            names = _models(url)
        except OSError as error:
            pytest.fail(f"OLLAMA_HOST must be HOST:PORT of a running Ollama: {error}", False)
        if not {MODEL, f"{MODEL}:latest"} & names:
            if "LIVE_MODEL" in ENVIRONMENT:
                pytest.fail(f"{url} has no model {MODEL}, only {sorted(names)}", pytrace=False)
            _import_model(host)
        yield url


def _ollama_program():
    own = FOLDER / "ollama/bin/ollama"
    if not own.exists() and not shutil.which("ollama"):
        installer = program("micromamba", "install it or Ollama, or set OLLAMA_HOST")
        print(f"\nInstalling Ollama into {own.parents[1]}")
        place = ("--prefix", own.parents[1], "--override-channels", "--channel", "conda-forge")
        run(installer, "create", "--yes", "--quiet", *place, "ollama=0.24.0=cpu*")
    return own if own.exists() else "ollama"


@contextlib.contextmanager
def _own_server():
    command = ["nice", _ollama_program(), "serve"]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{free.getsockname()[1]}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    own = {"HOME": str(FOLDER), "OLLAMA_MODELS": str(FOLDER / "models"), "OLLAMA_NO_CLOUD": "1"}
    with (
        (FOLDER / "ollama.log").open("wb") as log,
        subprocess.Popen(
            command, env=ENVIRONMENT | own | {"OLLAMA_HOST": host}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _answers(f"http://{host}"):
                assert server.poll() is None and time.monotonic() < deadline, f"See {log.name}"
                time.sleep(0.2)
            yield host
        finally:
            server.terminate()


def _models(url):
    with _direct.open(f"{url}/api/tags", timeout=30) as response:
        return {model["name"] for model in json.load(response)["models"]}


def _answers(url):
    with contextlib.suppress(OSError):
        return _models(url) is not None
    return False


def _import_model(host):
    print(f"\nImporting {WEIGHTS} (3.2 GB) into Ollama as {MODEL}")
    folder = FOLDER / "import"
    shutil.rmtree(folder, ignore_errors=True)
    # Ollama does not follow the links of the hub's cache.
    shutil.copytree(download(WEIGHTS, "*.json", "model.safetensors", "merges.txt"), folder)
    (folder / "Modelfile").write_text(MODELFILE)
    environment = ENVIRONMENT | {"OLLAMA_HOST": host}
    run(_ollama_program(), "create", MODEL, "--quantize", "q8_0", cwd=folder, env=environment)
    shutil.rmtree(folder)
