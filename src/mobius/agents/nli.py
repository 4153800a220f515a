"""`nli[:HF_MODEL]`: a local entailment model. It votes on whether evidence supports a claim, and does nothing else."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from mobius.agents.base import AgentFailed, Answer, Question
from mobius.errors import MissingExtra
from mobius.records import Usage
from mobius.text import one_line

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
THRESHOLD = 0.7
"""The probability of entailment from which it approves."""

_WINDOW, _OVERLAP, _LONGEST_CLAIM = 512, 64, 320


@dataclass(frozen=True, kw_only=True)
class Ballot(Question):
    """A sentinel's prompt, with its parts set apart for a model that reads no prompts."""

    premise: str
    hypotheses: tuple[str, ...]
    """Ways of stating the claim. Each must be entailed."""


class Nli:
    name = "nli"

    def __init__(self, model: str | None = None) -> None:
        self.model = model or DEFAULT_MODEL
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any, int] | None = None

    def prepare(self, say: Callable[[str], None]) -> None:
        self._parts(say)

    def answer(self, question: Question) -> Answer:
        if not isinstance(question, Ballot):
            raise AgentFailed("unavailable", "`nli` only votes on answers.", "Add an agent that can answer.")
        score = 1.0
        for hypothesis in question.hypotheses:
            if score >= THRESHOLD:
                score = min(score, self.entailment(question.premise, hypothesis))
        approves = score >= THRESHOLD
        data = {
            "vote": "approve" if approves else "reject",
            "confidence": round(score if approves else 1 - score, 4),
            "reason": f"Entailment is {score:.2f}, and {THRESHOLD:.2f} is needed.",
        }
        return Answer(data=data, model=self.model, usage=Usage(cost=0, tokens=0))

    def entailment(self, premise: str, hypothesis: str) -> float:
        """A long premise is read in windows, of which one must entail the hypothesis and none contradict it."""
        tokenizer, model, entails = self._parts(lambda _: None)
        import torch

        with self._lock, torch.inference_mode():
            if len(tokenizer.tokenize(hypothesis)) > _LONGEST_CLAIM:
                raise AgentFailed("crash", "The claim is too long for `nli`.", "Split it, or use another sentinel.")
            cutting = {"truncation": "only_first", "max_length": _WINDOW, "stride": _OVERLAP}
            windows = tokenizer(
                premise, hypothesis, return_overflowing_tokens=True, padding=True, return_tensors="pt", **cutting
            )
            del windows["overflow_to_sample_mapping"]
            scores = model(**windows).logits.softmax(-1)
        labels = {model.config.id2label[int(place)].lower() for place in scores.argmax(-1)}
        return float(scores[:, entails].min() if "contradiction" in labels else scores[:, entails].max())

    def _parts(self, say: Callable[[str], None]) -> tuple[Any, Any, int]:
        with self._lock:
            self._loaded = self._loaded or _load(self.model, say)
            return self._loaded


def _load(name: str, say: Callable[[str], None]) -> tuple[Any, Any, int]:
    if not find_spec("transformers") or not find_spec("torch"):
        raise MissingExtra("encoders", "The `nli` sentinel")
    from transformers import AutoModelForSequenceClassification, AutoTokenizer
    from transformers.utils import logging

    def load(*, offline: bool) -> tuple[Any, Any, int]:
        # Weights saved at half precision are many times slower on a CPU unless they are widened.
        model = AutoModelForSequenceClassification.from_pretrained(name, local_files_only=offline, dtype="float32")
        labels = {label.lower(): place for place, label in model.config.id2label.items()}
        if "entailment" not in labels:
            raise AgentFailed("unavailable", f"{name} has no `entailment` label.", "Name a model trained for NLI.")
        return AutoTokenizer.from_pretrained(name, local_files_only=offline), model.eval(), labels["entailment"]

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with suppress(OSError, ValueError):
        return load(offline=True)
    say(f"Downloading {name} from Hugging Face. This happens once.")
    try:
        return load(offline=False)
    except (OSError, ValueError) as error:
        cause = f"Can't load {name}: {one_line(str(error), 200)}"
        raise AgentFailed("unavailable", cause, "Check the network and the model's name.") from error
