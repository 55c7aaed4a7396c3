from pathlib import Path

import pytest

from chatbot.tools.replacing import changes_to
from tests.support.files import saved


@pytest.mark.parametrize(
    ("name", "old", "new", "shown"),
    [
        ("a.csv", b"k,n\na,1\n", b"k,n\na,2\n", "--- a.csv (now)\n+++ a.csv (new)\n@@ -1,2 +1,2 @@\n k,n\n-a,1\n+a,2"),
        ("a.txt", b"one\r\n", b"one\n", "Only the encoding or the ends of the lines change."),
        ("a.png", b"\x89PNG\0\0", b"\x89PNG\0", "The two cannot be compared."),
        ("a.xlsx", b"not a workbook", b"PK", "The two cannot be compared."),
    ],
)
def test_the_changes_to_a_file_are_shown_as_its_kind_allows(name, old, new, shown):
    assert changes_to(Path(saved(name, old)), new).startswith(shown)


def test_a_long_diff_is_cut_and_says_so():
    old, new = ("".join(f"{row * step}\n" for row in range(1, 50_001)).encode() for step in (1, -1))
    lines = changes_to(Path(saved("a.txt", old)), new).splitlines()
    assert lines[0] == "It has 50,000 lines, and would have 50,000. Up to line 5,000:"
    assert (len(lines), lines[-1]) == (201, "… and 9,804 more lines of changes")
