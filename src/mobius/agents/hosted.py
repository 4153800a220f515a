"""`anthropic:`, `openai:`, `google:` and `ollama:`: a model behind an API, reached through pydantic-ai."""

import asyncio
import json
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mobius.agents.base import AgentFailed
from mobius.agents.chat.conversation import Completion, Request
from mobius.agents.chat.model import ChatModel
from mobius.agents.failures import classify, summary
from mobius.agents.schemas import made_strict
from mobius.agents.specs import API_KEYS
from mobius.agents.usage import price
from mobius.errors import MissingExtra
from mobius.records import Usage
from mobius.text import count_tokens

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model

LONG_ANSWER = 16_000
"""Tokens. With more of the budget left than this, the model's own limit applies."""
CHARS_PER_CODE_TOKEN = 3


class Hosted(ChatModel):
    room = 100_000
    sdk: str
    address_variable: str
    longest_answer: int | None = None

    def __init__(self, model: str) -> None:
        self.model = model
        self.reports_cost = self.cost(model, 1, 1) is not None

    @abstractmethod
    def connect(self) -> "Model":
        """A new client each time, as one can't be shared between event loops."""

    def cost(self, model: str, read: int, written: int, cached: int = 0) -> float | None:
        return price(self.name, model, read, written, cached)

    def prepare(self, say: Callable[[str], None]) -> None:
        self._require_sdk_and_key()

    def _require_sdk_and_key(self) -> None:
        if not find_spec("pydantic_ai") or not find_spec(self.sdk):
            raise MissingExtra("api", f"The `{self.name}:` agent")
        keys = API_KEYS.get(self.name, ())
        if keys and not any(map(os.environ.get, (*keys, self.address_variable))):
            raise AgentFailed("unavailable", f"{self.name}:{self.model} has no API key.", self._login)

    @property
    def _login(self) -> str:
        return f"Set {API_KEYS.get(self.name, ['OLLAMA_API_KEY'])[0]} to a valid key."

    def complete(self, request: Request) -> Completion:
        self._require_sdk_and_key()
        with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop of its own
            response = thread.submit(asyncio.run, self._watch(request)).result()
        model, counts, text = response.model_name or self.model, response.usage, response.text or ""
        read = counts.input_tokens or sum(map(count_tokens, request.messages))
        written, cached = counts.output_tokens or count_tokens(text), counts.cache_read_tokens
        cost = self.cost(model, read, written, cached)
        usage = Usage(
            cost=self.cost(self.model, read, written, cached) if cost is None else cost,
            tokens=max(read - cached, 0) + written,
            estimated=not counts.input_tokens,
        )
        return Completion(text, model, usage, cut_off=response.finish_reason == "length")

    async def _watch(self, request: Request) -> "ModelResponse":
        from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

        name, call = f"{self.name}:{self.model}", asyncio.ensure_future(self._request(request))
        while not (await asyncio.wait([call], timeout=0.1))[0]:
            request.checkpoint()
        try:
            return call.result()
        except ModelHTTPError as error:
            wait = "".join(
                f" retry-after: {value}" for key, value in (error.headers or {}).items() if key == "retry-after"
            )
            said = f"{json.dumps(error.body, ensure_ascii=False, default=str)}{wait}"
            raise classify(name, said, login=self._login, status=error.status_code) from error
        except ModelAPIError as error:
            fix = f"Check the network, {self.address_variable}, and that the server is running."
            raise AgentFailed("crash", f"{name} can't be reached: {summary(str(error))}", fix) from error
        except Exception as error:  # each SDK has errors of its own
            raise classify(name, f"{type(error).__name__}: {error}", login=self._login) from error

    async def _request(self, request: Request) -> "ModelResponse":
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition
        from pydantic_ai.settings import ModelSettings

        messages: list[ModelMessage] = [
            ModelResponse([TextPart(text)]) if i % 2 else ModelRequest.user_text_prompt(text)
            for i, text in enumerate(request.messages)
        ]
        settings, parameters = ModelSettings(), ModelRequestParameters()
        if (limit := min(request.max_tokens or LONG_ANSWER, self.longest_answer or LONG_ANSWER)) < LONG_ANSWER:
            settings["max_tokens"] = limit
        async with self.connect() as model:
            if request.schema:
                parameters.output_mode = "native" if model.profile.get("supports_json_schema_output") else "prompted"
                parameters.output_object = OutputObjectDefinition(made_strict(request.schema), name="answer")
            return await model_request(model, messages, model_settings=settings, model_request_parameters=parameters)


class Anthropic(Hosted):
    name = sdk = "anthropic"
    address_variable = "ANTHROPIC_BASE_URL"

    def connect(self) -> "Model":
        from pydantic_ai.models.anthropic import AnthropicModel

        return AnthropicModel(self.model)


class OpenAI(Hosted):
    name = sdk = "openai"
    address_variable = "OPENAI_BASE_URL"

    def connect(self) -> "Model":
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

        # Some of OpenAI's own models have only Responses, and most other servers only Chat Completions.
        return (OpenAIChatModel if os.environ.get(self.address_variable) else OpenAIResponsesModel)(self.model)


class Google(Hosted):
    name = sdk = "google"
    address_variable = "GOOGLE_GEMINI_BASE_URL"

    def connect(self) -> "Model":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        key = next(filter(None, map(os.environ.get, API_KEYS["google"])), "")
        return GoogleModel(
            self.model, provider=GoogleProvider(api_key=key, base_url=os.environ.get(self.address_variable))
        )


class Ollama(Hosted):
    name = "ollama"
    sdk = "openai"
    address_variable = "OLLAMA_HOST"
    room = 16_000
    longest_answer = 4_096

    def prepare(self, say: Callable[[str], None]) -> None:
        import httpx2

        super().prepare(say)
        try:
            httpx2.get(f"{ollama_address(os.environ)}/api/version", timeout=30)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            fix = "Start it with `ollama serve`, or correct OLLAMA_HOST."
            raise AgentFailed("unavailable", f"Ollama doesn't answer: {summary(str(error))}", fix) from error

    def connect(self) -> "Model":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaModel(self.model, provider=OllamaProvider(base_url=f"{ollama_address(os.environ)}/v1"))

    def cost(self, model: str, read: int, written: int, cached: int = 0) -> float | None:
        return None if model.endswith("cloud") else 0

    def complete(self, request: Request) -> Completion:
        """Ollama silently drops what doesn't fit, and a model that saw part of a file must not rewrite it."""
        completion = super().complete(request)
        context, tokens = ollama_context(completion.model), completion.usage.tokens or 0
        if len(request.messages) > 1:  # it drops whole earlier messages, and then doesn't count them
            tokens = max(tokens, sum(map(len, request.messages)) // CHARS_PER_CODE_TOKEN)
        if context and tokens >= context:
            cause = f"ollama:{self.model} has a context of {context:,} tokens, which is too small for this task."
            fix = "Start Ollama with a larger one, as in: OLLAMA_CONTEXT_LENGTH=32768 ollama serve"
            raise AgentFailed("unavailable", cause, fix, usage=completion.usage)
        return completion


def ollama_context(model: str) -> int | None:
    import httpx2

    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
        for loaded in httpx2.get(f"{ollama_address(os.environ)}/api/ps").json()["models"]:
            if loaded["name"] in (model, f"{model}:latest"):
                return int(loaded["context_length"])
    return None


def ollama_address(env: Mapping[str, str]) -> str:
    """`OLLAMA_HOST` may lack the scheme, the host or the port."""
    given = env.get("OLLAMA_BASE_URL") or env.get("OLLAMA_HOST") or ""
    parts = urlsplit(given if "://" in given else f"http://{given}")
    place = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
    port = ":11434" if "://" not in given and parts.port is None else ""
    return f"{parts.scheme}://{place}{port}{parts.path.rstrip('/').removesuffix('/v1')}"
