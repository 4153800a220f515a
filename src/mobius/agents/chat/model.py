"""What every bare model shares, as a seat and as an engine or sentinel."""

from abc import ABC, abstractmethod

from mobius.agents.base import Agent, AgentFailed, Answer, Question, Reply, Turn
from mobius.agents.chat.compact import compact_turn
from mobius.agents.chat.conversation import Completion, Conversation, Request
from mobius.agents.chat.full import full_turn
from mobius.agents.failures import classify
from mobius.agents.replies import required_object


class ChatModel(Agent, ABC):
    reports_tokens = True
    room: int | None = None
    """Characters of files that one message may hold. None is for a small model, which gets one file."""

    @abstractmethod
    def complete(self, request: Request) -> Completion:
        """One answer from the model, or `AgentFailed`. Several threads may call it at once."""

    def take_turn(self, turn: Turn) -> Reply:
        talk = Conversation(turn.seat, self.complete, turn.timeout, turn.max_cost, turn.max_tokens, turn.cancelled)
        try:
            handoff = full_turn(turn, talk, self.room) if self.room else compact_turn(turn, talk)
        except OSError as error:
            raise classify(turn.seat, str(error), login="", usage=talk.usage) from error
        return Reply(handoff=handoff, usage=talk.usage)

    def answer(self, question: Question) -> Answer:
        name = question.name or self.name
        talk = Conversation(name, self.complete, question.timeout, question.max_cost)
        completion = talk.say(question.prompt, question.schema)
        if completion.cut_off:
            raise AgentFailed("crash", f"{name}'s answer ran past its length limit.", "Ask another.", usage=talk.usage)
        return Answer(data=required_object(completion.text, name, talk.usage), model=completion.model, usage=talk.usage)
