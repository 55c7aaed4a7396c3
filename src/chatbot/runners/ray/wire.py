"""What passes between the driver and a node. Paths in it are those of the side that holds it; `moved` changes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from chatbot.sandbox.process import Limits
from chatbot.sandbox.script import Input
from chatbot.sandbox.station import Delivery, Order


@dataclass(frozen=True)
class Terms:
    """How a run's scripts are confined. With no `sandbox` they are not, and with no `cache` a node uses its own."""

    limits: Limits
    sandbox: str | None
    network: bool
    may_install: bool
    cache: Path | None


ORDER, DELIVERY, TERMS = TypeAdapter(Order), TypeAdapter(Delivery), TypeAdapter(Terms)
Move = Callable[[Path], Path]


def order_moved(order: Order, move: Move) -> Order:
    def moved(given: Input) -> Input:
        return replace(given, value_file=given.value_file and move(given.value_file))

    script = order.script
    files, inputs = {n: move(path) for n, path in script.files.items()}, {n: moved(i) for n, i in script.inputs.items()}
    return replace(order, script=replace(script, files=files, inputs=inputs, item=script.item and moved(script.item)))


def delivery_moved(delivery: Delivery, move: Move) -> Delivery:
    execution = delivery.execution
    files, value = {name: move(path) for name, path in execution.files.items()}, execution.value_file
    return replace(delivery, execution=replace(execution, files=files, value_file=value and move(value)))
