"""Two small reading models as engines and sentinels, quick enough on a CPU for a sample of some size.

Neither can follow a prompt or copy a quote, so each cites the sentences that hold its answer. As a sentinel, each
answers the question from the evidence alone, and approves if it reaches the same answer.
"""

import re
from typing import Any

from mobius.agents.base import Answer, Question
from mobius.evidence import sentences


def matches(answer: str, reference: str) -> bool:
    """It holds the reference, or is at least half of it."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) - {"a", "an", "the"} for text in (answer, reference))
    return bool(ours and theirs) and (theirs <= ours or (ours <= theirs and len(ours) * 2 >= len(theirs)))


class Reader:
    name = "reader"

    def __init__(self, model: str, kind: str) -> None:
        import transformers

        self.id, self.writes = model, kind == "Seq2SeqLM"
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        self.model: Any = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(model).eval()

    def prepare(self, say: object) -> None:
        pass

    def answer(self, question: Question) -> Answer:
        prompt = question.prompt
        asked = re.findall(r"^Question: (.*)", prompt, re.MULTILINE)[-1]
        if question.role == "sentinel":
            ours = self._read(asked, getattr(question, "premise", ""))
            agrees = matches(re.findall(r"^Claim: (.*)", prompt, re.MULTILINE)[-1], ours)
            return Answer(data={"vote": "approve" if agrees else "reject", "reason": f"I read: {ours}"}, model=self.id)
        passages = re.findall(r"^\[source: (.*?)\]\n(.*?)(?=^\[source: |^=====)", prompt, re.MULTILINE | re.DOTALL)
        ours = self._read(asked, " ".join(text.strip() for _, text in passages))
        holding = [
            {"source": source, "quote": sentence}
            for source, text in passages
            for sentence in sentences.split(text)
            if ours.lower() in sentence.lower()
        ]
        return Answer(data={"answer": ours or None, "citations": holding[:2]}, model=self.id)

    def _read(self, question: str, text: str) -> str:
        import torch

        with torch.inference_mode():
            if self.writes:
                given = self.tokenizer(f"question: {question} context: {text}", truncation=True, return_tensors="pt")
                return str(self.tokenizer.decode(self.model.generate(**given, max_new_tokens=24)[0], True)).strip()
            given = self.tokenizer(question, text, truncation="only_second", return_tensors="pt")
            found = self.model(input_ids=given.input_ids, attention_mask=given.attention_mask)
        outside = torch.tensor([part != 1 for part in given.sequence_ids()]) * -1e4
        scores = (found.start_logits[0] + outside)[:, None] + (found.end_logits[0] + outside)[None, :]
        allowed = torch.ones_like(scores).triu().tril(20).bool()
        first, last = divmod(int(scores.masked_fill(~allowed, -1e9).argmax()), len(scores))
        return text[given.token_to_chars(first).start : given.token_to_chars(last).end]


def readers() -> dict[str, Reader]:
    return {
        "distilbert": Reader("distilbert/distilbert-base-cased-distilled-squad", "QuestionAnswering"),
        "flan-t5": Reader("google/flan-t5-small", "Seq2SeqLM"),
    }
