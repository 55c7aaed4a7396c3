"""What the user is told when no installed font has some of the letters in a PDF or a chart."""

import unicodedata

_MOST_SHOWN = 5


def advice_on(letters: str, place: str) -> str:
    """`place` names the file or the chart."""
    is_cjk = any(unicodedata.name(one, "").startswith(("CJK", "HIRAGANA", "KATAKANA", "HANGUL")) for one in letters)
    font, package = ("Noto Sans CJK", "fonts-noto-cjk") if is_cjk else ("a Noto font that has them", "fonts-noto")
    return (
        f"No installed font has characters such as {letters[:_MOST_SHOWN]}, so {place} shows boxes in their place. "
        f"Install {font} for all users (on Debian or Ubuntu: apt install {package}), and ask again."
    )
