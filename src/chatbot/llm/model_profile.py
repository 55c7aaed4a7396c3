"""How a model is to be prompted, and how that differs for a small model."""

from dataclasses import dataclass

MOST_TURNS = 6


@dataclass(frozen=True)
class ModelProfile:
    """The defaults suit a capable model. `profile_for` has the values for a small one, with the reasons."""

    name: str
    room: int
    """How many characters of data a prompt should carry."""
    priced: bool = False
    """Whether the cost of a call is known."""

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

    most_turns: int = MOST_TURNS
    """How many earlier turns of a conversation it is shown."""
    most_file_names: int = 30
    most_document_parts: int = 20
    """In how many calls it may read a long document."""


def profile_for(name: str, room: int, *, is_small: bool, priced: bool) -> ModelProfile:
    if not is_small:
        return ModelProfile(name, room, priced)
    return ModelProfile(
        name,
        room,
        priced,
        plans_freely=False,  # It picks tools that cannot apply, and plans no better for seeing inside the files.
        explores_data=False,  # It gains nothing from what a cell prints.
        needs_examples=True,  # Most of its wrong answers are slips, which examples and a grammar prevent.
        debugs_unaided=False,  # It writes the same script again, unless it is told which line to change and how.
        varies_its_method=False,  # Only its SQL and its pandas are independent of each other.
        writes_answers=False,  # It cuts lists short, guesses at citations, and always finds something missing.
        gives_bare_values=False,  # It writes a sentence about the value.
        most_turns=2,
        most_file_names=8,
        most_document_parts=5,
    )
