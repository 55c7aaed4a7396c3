"""The scheduler with its checkpoints, on graphs of functions that only sleep. A graph is {id: (seconds, needs)}."""

import json
import operator
import secrets
import time
from typing import Annotated, TypedDict

from benchmarks.speed.timing import median_seconds
from chatbot import Chatbot

WORKERS = 16
SLOW, QUICK = 0.5, 0.02


def wide(tasks):
    return {f"t{n}": (0, []) for n in range(tasks)}


def chain(tasks):
    return {f"t{n}": (0, [f"t{n - 1}"][:n]) for n in range(tasks)}


def staggered():
    return {f"c{c}d{d}": (SLOW if c == d else QUICK, [f"c{c}d{d - 1}"][:d]) for c in range(4) for d in range(4)}


def nap(seconds: float) -> int:
    """Sleeps."""
    if seconds:
        time.sleep(seconds)
    return 1


def with_ask(graph):
    """The whole of `Chatbot.run`: checking the plan, storing it, running it, and the correction log."""
    tasks = [
        {"id": name, "tool": "nap", "input": json.dumps({"seconds": seconds}), "needs": needs}
        for name, (seconds, needs) in graph.items()
    ]

    def run():
        assert bot.run({"tasks": tasks}).status == "succeeded"

    with Chatbot(workers=WORKERS) as bot:
        bot.tool(nap)
        return median_seconds(run)


def with_langgraph(graph):
    """Only `invoke`: building and compiling the graph are not counted."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        done: Annotated[int, operator.add]

    builder = StateGraph(State)
    for name, (seconds, needs) in graph.items():
        builder.add_node(name, lambda state, seconds=seconds: {"done": nap(seconds)})
        builder.add_edge(needs[0] if needs else START, name)

    def run():
        config = {
            "configurable": {"thread_id": secrets.token_hex()},
            "max_concurrency": WORKERS,
            "recursion_limit": 999,
        }
        assert compiled.invoke({"done": 0}, config, durability="sync")["done"] == len(graph)

    with SqliteSaver.from_conn_string("langgraph.db") as saver:
        compiled = builder.compile(checkpointer=saver)
        return median_seconds(run)


def with_dask(graph):
    from dask.threaded import get

    tasks = {name: (lambda seconds, *done: nap(seconds), seconds, *needs) for name, (seconds, needs) in graph.items()}
    return median_seconds(lambda: get(tasks, list(tasks), num_workers=WORKERS))


def measure():
    for what, graph in (("1,000 independent tasks", wide(1000)), ("a chain of 200", chain(200))):
        yield what, (ours := with_ask(graph)), "LangGraph", with_langgraph(graph)
        yield what, ours, "dask, storing nothing", with_dask(graph)
    yield "4 chains of 4", with_ask(staggered()), "the critical path", SLOW + 3 * QUICK
    yield "4 chains of 4 on LangGraph", with_langgraph(staggered()), "the critical path", SLOW + 3 * QUICK
    yield "a chain of 5,000", with_ask(chain(5000)), "one of 500", with_ask(chain(500))
    yield "10,000 tasks", with_ask(wide(10_000)), "1,000", with_ask(wide(1000))
