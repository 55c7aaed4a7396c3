"""Counts, limits and stores a run's model calls. A stored reply is reused instead of being requested again."""

import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from chatbot.common.errors import BudgetReached, Deferred, ModelError, ReplyCut
from chatbot.common.text import count
from chatbot.llm.base import LLM, OnText, Reply, Request, Wrapper
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN
from chatbot.models import Usage
from chatbot.models.state import ModelCall

NO_PRICE = "--max-cost needs the price of {}, which is not known. Set CHATBOT_INPUT_PRICE and CHATBOT_OUTPUT_PRICE."
_TOKENS_OF_AN_ANSWER = 2_000
"""The least that the prompt of an answer needs, with its instructions and some results."""


@dataclass(frozen=True)
class ModelBudget:
    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None


class Meter:
    """The calls of all a run's models. `record` stores one; `check` raises if the run has stopped or its time is up.

    While `spares_the_answer` is true, a call is refused unless it leaves room for one more.
    """

    def __init__(
        self,
        budget: ModelBudget,
        earlier: Iterable[ModelCall],
        record: Callable[[ModelCall], None],
        check: Callable[[], object],
        spares_the_answer: Callable[[], bool] = lambda: False,
    ) -> None:
        self._budget = budget
        self._record = record
        self._check = check
        self._spares_the_answer = spares_the_answer
        self._lock = threading.RLock()
        self._in_flight = 0
        self._tokens_in_flight = 0
        self._costs_in_flight: list[float] = []
        self._unpriced: str | None = None
        self._replies: dict[str, Reply] = {}
        self.usage = Usage()
        self.models: list[str] = []
        """The models that have replied, in order."""
        for call in earlier:
            self._count(call)

    def complete(self, llm: LLM, request: Request, on_text: OnText | None) -> Reply:
        if stored := self._replies.get(request.key):
            return stored
        self._check()
        prices, received = llm.profile.prices, ""
        least_cost = prices.cost(request.estimated_tokens, 0) if prices else 0
        self._reserve(llm, request, least_cost)

        def watch(text: str) -> None:
            nonlocal received
            received = text
            self._check()
            if on_text:
                on_text(text)

        call = None
        try:
            reply = llm.complete(request, watch)
            call = ModelCall(key=request.key, **vars(reply))
            self._unpriced = reply.model if reply.cost is None else self._unpriced
            return reply
        except Deferred:
            raise
        except Exception as error:
            if received or isinstance(error, ModelError | ReplyCut):
                call = _unfinished(llm, request, received)
            raise
        finally:
            self._settle(request, least_cost, call)

    def has_room(self, calls: int) -> bool:
        """Whether the budget allows that many more calls, each twice as large as the mean so far."""
        with self._lock:
            usage, budget, calls = self.usage, self._budget, calls + self._in_flight
        growth = 1 + 2 * calls / max(usage.calls, 1)
        wanted = [
            (usage.calls + calls, budget.calls),
            ((usage.input_tokens + usage.output_tokens) * growth, budget.tokens),
            ((usage.cost or 0) * growth, budget.cost),
        ]
        return all(limit is None or amount <= limit for amount, limit in wanted)

    def characters_left(self, llm: LLM) -> int:
        """The length of the longest prompt to this model that the budget still allows."""
        usage, budget, prices = self.usage, self._budget, llm.profile.prices
        tokens: list[float] = []
        if budget.tokens is not None:
            tokens.append(budget.tokens - usage.input_tokens - usage.output_tokens)
        if budget.cost is not None and prices and prices.input:
            tokens.append((budget.cost - (usage.cost or 0)) / prices.cost(1, 0))
        return max(int(min(tokens) * CHARACTERS_PER_TOKEN), 0) if tokens else sys.maxsize

    def _reserve(self, llm: LLM, request: Request, least_cost: float) -> None:
        with self._lock:
            usage, budget = self.usage, self._budget
            tokens = usage.input_tokens + usage.output_tokens + self._tokens_in_flight + request.estimated_tokens
            spent = (usage.cost or 0) + sum(self._costs_in_flight)
            if budget.calls is not None and usage.calls + self._in_flight >= budget.calls:
                raise _reached(count(budget.calls, "model call"), "--max-calls")
            if budget.tokens is not None and tokens > budget.tokens:
                raise _reached(count(budget.tokens, "token"), "--max-tokens")
            if budget.cost is not None and self._unpriced:
                raise BudgetReached(NO_PRICE.format(self._unpriced))
            if budget.cost is not None and spent + least_cost > budget.cost:
                raise _reached(f"${budget.cost:g}", "--max-cost")
            left = self.characters_left(llm) // CHARACTERS_PER_TOKEN - self._tokens_in_flight - request.estimated_tokens
            if self._spares_the_answer() and not (self.has_room(2) and left >= _TOKENS_OF_AN_ANSWER):
                raise BudgetReached("The run's budget has room only for an answer. Resume with a higher limit.")
            self._in_flight += 1
            self._tokens_in_flight += request.estimated_tokens
            self._costs_in_flight.append(least_cost)

    def _settle(self, request: Request, least_cost: float, call: ModelCall | None) -> None:
        with self._lock:
            self._in_flight -= 1
            self._tokens_in_flight -= request.estimated_tokens
            self._costs_in_flight.remove(least_cost)
            if call:
                self._count(call)
        if call:
            self._record(call)

    def _count(self, call: ModelCall) -> None:
        old = self.usage
        self.usage = Usage(
            calls=old.calls + 1,
            input_tokens=old.input_tokens + call.input_tokens,
            output_tokens=old.output_tokens + call.output_tokens,
            cached_tokens=old.cached_tokens + call.cached_tokens,
            cost=old.cost if call.cost is None else (old.cost or 0.0) + call.cost,
        )
        if call.text is not None:
            self._replies[call.key] = Reply(**call.model_dump(exclude={"key"}))
            if call.model not in self.models:
                self.models.append(call.model)


@dataclass(frozen=True, eq=False)
class MeteredLLM(Wrapper):
    """An LLM whose calls go through a run's meter."""

    meter: Meter

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        return self.meter.complete(self.inner, request, on_text)


def _unfinished(llm: LLM, request: Request, received: str) -> ModelCall:
    """The estimated usage of a call that broke off, for which servers report none."""
    given, written = request.estimated_tokens if received else 0, len(received) // CHARACTERS_PER_TOKEN
    cost = prices.cost(given, written) if received and (prices := llm.profile.prices) else None
    return ModelCall(key=request.key, model=llm.name, text=None, input_tokens=given, output_tokens=written, cost=cost)


def _reached(limit: str, option: str) -> BudgetReached:
    return BudgetReached(f"The run reached its limit of {limit}. Resume with a higher {option}.")
