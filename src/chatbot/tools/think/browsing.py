"""Lets a model search documents that are too long for its context, and read on from what it finds."""

import re
from collections.abc import Mapping

from chatbot.common import passages
from chatbot.common.text import clip, count
from chatbot.llm import prompts

_COMMAND = re.compile(r"[ `*-]*(SEARCH|READ): *(.+?)[ `*]*")
_PLACES = re.compile(r"(.*?)[, ]*(?:pages?|parts?|pp?\.)? *(\d{1,6})(?: *[-–] *(\d{1,6}))?")
_PART = 3000
_MOST_COMMANDS = 5


def commands_in(reply: str) -> list[str]:
    """The commands in a reply that ends with one. Any other reply is an answer."""
    found = [_COMMAND.fullmatch(line) for line in reply.splitlines() if line.strip(" `")]
    if not found or not found[-1]:
        return []
    return [f"{command[1]}: {command[2]}" for command in found if command][:_MOST_COMMANDS]


class OpenDocuments:
    """Documents, each divided into its pages or, if it has none, into numbered parts."""

    def __init__(self, documents: Mapping[str, str]) -> None:
        self._prompt = prompts.load("think")
        self._units = {name: "page" if passages.PAGE_BREAK in text else "part" for name, text in documents.items()}
        self._sections = {
            name: text.split(passages.PAGE_BREAK) if self._units[name] == "page" else passages.split(text, _PART)
            for name, text in documents.items()
        }
        self._texts = {name: passages.numbered(self._sections[name], unit) for name, unit in self._units.items()}

    def excerpts(self, query: str, room: int, *, only_matches: bool = False) -> list[str]:
        found = []
        for name, text in self._texts.items():
            if shown := passages.relevant(text, query, room // len(self._texts), only_matches=only_matches):
                length = count(len(self._sections[name]), self._units[name])
                found.append(self._prompt.part("excerpts", name=name, length=length, text=shown))
        return found

    def carry_out(self, commands: list[str], room: int) -> list[str]:
        results, share = [], room // len(commands)
        for command in commands:
            verb, _, argument = command.partition(": ")
            found = (
                self.excerpts(argument, share, only_matches=True) if verb == "SEARCH" else self._read(argument, share)
            )
            text = "\n".join(clip(one, share * 5 // 4) for one in found) or self._prompt.part("nothing")
            results.append(self._prompt.part("shown", command=command, text=text))
        return results

    def _read(self, argument: str, room: int) -> list[str]:
        """The sections that fit whole, and at least one. The model is told where to read on."""
        places = _PLACES.fullmatch(argument)
        if not places:
            return []
        names = [name for name in self._sections if name == places[1] or len(self._sections) == 1]
        first, last = max(int(places[2]), 1), int(places[3] or places[2])
        read: list[str] = []
        for name in names:
            for number, section in enumerate(self._sections[name][first - 1 : last], first):
                text = f"[{self._units[name]} {number}]\n{section.strip()}"
                room -= len(text)
                if read and room < 0:
                    return [*read, self._prompt.part("read_more", name=name, number=number)]
                read.append(text)
        return read
