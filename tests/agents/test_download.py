import pytest

from mobius.agents.specs import from_spec

pytestmark = pytest.mark.models


class Enough(BaseException):
    pass


def test_the_download_is_announced_with_its_size_before_it_begins(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    def say(text):
        raise Enough(text)

    with pytest.raises(Enough, match=r"Downloading \S+135M-Instruct \(27\d MB\)"):
        from_spec("local:HuggingFaceTB/SmolLM2-135M-Instruct").prepare(say)
    assert not list(tmp_path.rglob("*.safetensors"))
