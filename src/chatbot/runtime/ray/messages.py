"""The messages between the driver and a node. Their paths are rewritten for the side that receives them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from chatbot.runtime.sandbox.host import ScriptRequest, ScriptResult
from chatbot.runtime.sandbox.process import Limits
from chatbot.runtime.sandbox.script import Input


@dataclass(frozen=True)
class NodeSettings:
    """How a run's scripts are confined. With no `sandbox` they are not, and with no `cache` a node uses its own."""

    limits: Limits
    sandbox: str | None
    network: bool
    may_install: bool
    cache: Path | None


SCRIPT_REQUEST = TypeAdapter(ScriptRequest)
SCRIPT_RESULT = TypeAdapter(ScriptResult)
NODE_SETTINGS = TypeAdapter(NodeSettings)
Move = Callable[[Path], Path]


def request_with_paths(request: ScriptRequest, move: Move) -> ScriptRequest:
    def moved(given: Input) -> Input:
        return replace(given, value_file=given.value_file and move(given.value_file))

    script = request.script
    files, inputs = {n: move(path) for n, path in script.files.items()}, {n: moved(i) for n, i in script.inputs.items()}
    return replace(request, script=replace(script, files=files, inputs=inputs, item=script.item and moved(script.item)))


def result_with_paths(script_result: ScriptResult, move: Move) -> ScriptResult:
    execution = script_result.execution
    files, value = {name: move(path) for name, path in execution.files.items()}, execution.value_file
    return replace(script_result, execution=replace(execution, files=files, value_file=value and move(value)))
