"""A real Ollama server, installed by .ci/install-ollama, with a small real model.

from tests.support.ollama import ollama  # noqa: F401

def test_it(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama.host)
    from_spec(ollama.spec)
"""

import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from mobius import process

PREFIX = Path(__file__).parents[2] / ".tools" / "ollama"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 2048
MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER seed 1
'''


class Server(NamedTuple):
    host: str
    spec: str


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    from huggingface_hub import snapshot_download

    program, home = PREFIX / "bin" / "ollama", tmp_path_factory.mktemp("ollama")
    assert program.exists(), "Run .ci/install-ollama"
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    (home / "weights").mkdir()
    for file in Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])).glob("*.*"):
        shutil.copyfile(file, home / "weights" / file.name)  # Ollama refuses the cache's links
    (home / "Modelfile").write_text(MODELFILE.format(folder=home / "weights"))
    with (
        (home / "log").open("wb") as log,
        process.guarded([str(program), "serve"], home, env, stdin=subprocess.DEVNULL, stdout=log, stderr=log),
    ):
        deadline = time.monotonic() + 60
        while process.run([str(program), "list"], cwd=home, env=env).exit_code:
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        created = process.run([str(program), "create", "smol"], cwd=home, env=env, timeout=300)
        assert created.exit_code == 0, created.stderr
        yield Server(host, "ollama:smol")
