"""Lets a model search documents that are too long for its context, and read on from what it finds."""

import functools
import re
from collections.abc import Callable, Collection, Mapping

from chatbot.common import passages
from chatbot.common.text import clip, count
from chatbot.llm import prompts

_COMMAND = re.compile(r"[ `*-]*(SEARCH(?=:)|READ(?=:)|LIST(?=:|[ `*]*$)):? *(.*?)[ `*]*")
_PLACES = re.compile(r"(.*?)[, ]*(?:pages?|parts?|pp?\.)? *(\d{1,6})(?: *[-–] *(\d{1,6}))?")
_PART = 3000
_MOST_COMMANDS = 5


def commands_in(reply: str) -> list[str]:
    """The commands in a reply that ends with one. Any other reply is an answer."""
    found = [_COMMAND.fullmatch(line) for line in reply.splitlines() if line.strip(" `")]
    if not found or not found[-1]:
        return []
    return [f"{command[1]}: {command[2]}" for command in found if command][:_MOST_COMMANDS]


def carry_out(commands: list[str], room: int, verbs: Mapping[str, Callable[[str, int], list[str]]]) -> list[str]:
    """What each command shows. A verb's function takes the rest of the command, and its share of the room."""
    prompt, results, share = prompts.load("think"), [], room // len(commands)
    for command in commands:
        verb, _, argument = command.partition(":")
        found = verbs[verb](argument.strip(), share) if verb in verbs else []
        text = "\n".join(clip(one, share * 5 // 4) for one in found) or prompt.part("nothing")
        results.append(prompt.part("shown", command=command, text=text))
    return results


def place_in(argument: str, names: Collection[str]) -> tuple[str, int, int | None]:
    """The file that a READ names, and its first and last section. With no numbers, that is all of it."""
    places = None if argument in names else _PLACES.fullmatch(argument)
    return (places[1], max(int(places[2]), 1), int(places[3] or places[2])) if places else (argument, 1, None)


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
        search = functools.partial(self.excerpts, only_matches=True)
        return carry_out(commands, room, {"SEARCH": search, "READ": self._read})

    def sections(self, name: str, first: int, last: int | None, room: int) -> list[str]:
        """The sections that fit whole, and at least one. The model is told where to read on."""
        read: list[str] = []
        for number, section in enumerate(self._sections[name][first - 1 : last], first):
            text = f"[{self._units[name]} {number}]\n{section.strip()}"
            room -= len(text)
            if read and room < 0:
                return [*read, self._prompt.part("read_more", name=name, number=number)]
            read.append(text)
        return read

    def _read(self, argument: str, room: int) -> list[str]:
        name, first, last = place_in(argument, self._sections)
        if len(self._sections) == 1:
            (name,) = self._sections
        return self.sections(name, first, last, room) if name in self._sections else []
