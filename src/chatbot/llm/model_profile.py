"""How a model is to be prompted, and how that differs for a small model.

These rules also hold for a small model. Each is where its field is read.

- Planning: a question about each of many files is a `for_each`, and a follow-up on an earlier result is one task. A
  plan's only task besides searches gets the question word for word, and other steps do not see it. A need between two
  parts that are plainly independent is dropped.
- Tables: only the local server follows the SQL grammar; others get the same prompt without it. With `--schema`, the
  script comes first and the query checks it. After a failed check there is no other, since it would be the same script.
- Answers: a result of more than four rows is written out by rule, as is one about which the model states a figure or
  a name of its own. Its citations are replaced by matching.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

MOST_TURNS = 6
LARGEST_SMALL = 5e9
"""The most parameters that a small model has."""
CHARACTERS_PER_TOKEN = 3
"""A low estimate, since prompts hold code, numbers and JSON."""
_LARGEST_ROOM = 400_000


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def cost(self, given: float, written: float, cached: float = 0) -> float:
        return ((given - cached) * self.input + cached * self.cached + written * self.output) / 1e6

    def __str__(self) -> str:
        return f"${self.input:.3g} in and ${self.output:.3g} out for a million tokens" if any(self) else "free"


FREE = Prices(0, 0, 0)


@dataclass(frozen=True)
class ModelProfile:
    """The defaults suit a capable model. `profile_for` has the values for a small one, with the reasons."""

    context_tokens: int
    room: int
    """How many characters of data a prompt should carry."""
    document_room: int
    """How many characters of documents a prompt may carry, so that they are read whole."""
    prices: Prices | None = None
    sees_images: bool | None = False
    """Whether it accepts pictures; None if only trying can tell."""
    calls_at_once: int = 1
    follows_grammars: bool = False
    """Whether its server holds a reply to a request's `grammar`."""

    plans_freely: bool = True
    """Whether the planner offers every tool, and shows the files' profiles and earlier results."""
    explores_data: bool = True
    """Whether it may run cells to look at the data before it gives a result."""
    needs_examples: bool = False
    """Whether code prompts have worked examples, short profiles and an opened reply, and tables get a SQL grammar."""
    debugs_unaided: bool = True
    """Whether it can repair a script from the error alone."""
    varies_its_method: bool = True
    """Whether it writes a different script when it is asked for another way."""
    writes_answers: bool = True
    """Whether it is trusted to copy results into an answer, cite sources, and say what is missing."""
    gives_bare_values: bool = True
    """Whether a planned task's input can be passed to a custom tool as it is."""
    writes_at_length: bool = True
    """Whether it decides for itself how long a reply should be."""
    searches_documents: bool = True
    """Whether it may search a long document and read on, and cites the pages itself."""

    most_turns: int = MOST_TURNS
    """How many earlier turns of a conversation it is shown."""
    most_file_names: int = 30
    most_document_parts: int = 20
    """In how many calls it may read a long document."""
    most_rows_at_once: int = 100
    """How many rows of a table it labels in one call."""


def profile_for(context_tokens: int, *, is_small: bool) -> ModelProfile:
    """The profile of a model with this context. Data fills half of it, up to a cap on what one call can cost."""
    characters = context_tokens * CHARACTERS_PER_TOKEN
    room = min(characters // 2, _LARGEST_ROOM)
    capable = ModelProfile(context_tokens, room, document_room=max(room, characters * 9 // 10 - 30_000))
    if not is_small:
        return capable
    return replace(
        capable,
        document_room=room,
        plans_freely=False,  # It picks tools that cannot apply, and plans no better for seeing inside the files.
        explores_data=False,  # It gains nothing from what a cell prints.
        needs_examples=True,  # Most of its wrong answers are slips, which examples and a grammar prevent.
        debugs_unaided=False,  # It writes the same script again, unless it is told which line to change and how.
        varies_its_method=False,  # Only its SQL and its pandas are independent of each other.
        writes_answers=False,  # It cuts lists short, guesses at citations, and always finds something missing.
        gives_bare_values=False,  # It writes a sentence about the value.
        writes_at_length=False,  # It writes slowly, and invents more the longer it goes on.
        searches_documents=False,  # It cannot tell when it has read enough.
        most_turns=2,
        most_file_names=8,
        most_document_parts=5,
        most_rows_at_once=20,
    )
