"""Passes the tasks of a streaming reply to the plan builder."""

from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.parsing import TaskScanner


class PlanReader:
    def __init__(self, builder: PlanBuilder) -> None:
        self._builder = builder
        self._scanner = TaskScanner()

    def feed(self, text: str) -> None:
        for raw in self._scanner.feed(text):
            self._builder.offer(raw)

    def finish(self, text: str) -> None:
        for raw in self._scanner.finish(text):
            self._builder.offer(raw)
