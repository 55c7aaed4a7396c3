"""The units that the names of results state, such as `share_pct` and `distance_km`, and how they convert."""

import itertools
import re

from chatbot.verify import words

_KINDS: dict[str, dict[str, float]] = {
    "plain": {
        "% pct percent percentage prozent": 0.01,
        "cent cents pence": 0.01,
        "k thousand thousands": 1e3,
        "mn mio million millions": 1e6,
        "bn billion billions": 1e9,
    },
    "time": {
        "ms milliseconds": 0.001,
        "s sec secs second seconds sekunden": 1,
        "min mins minute minutes minuten minutos": 60,
        "h hr hrs hour hours stunden horas heures": 3600,
        "day days tage días jours": 86_400,
        "week weeks wochen semanas": 604_800,
    },
    "calendar": {"month months monate meses": 1, "year years jahre años": 12},
    "length": {"mm": 0.001, "cm": 0.01, "m metres meters": 1, "km kilometres kilometers": 1000},
    "mass": {"g grams": 1, "kg kilograms": 1000, "t tonnes": 1e6},
    "energy": {"wh": 1, "kwh": 1000, "mwh": 1e6},
}
_UNITS = {
    name: (kind, size) for kind, units in _KINDS.items() for names, size in units.items() for name in names.split()
}
_WORD = re.compile(r"%|[^\W\d_]+")
_LEAST = re.compile(r"^min(?![a-z])|'s\b|\bsecond[ -]")  # None of these is a unit.
_ONE = ("plain", 1.0)
_USUAL_FACTORS = (1, 100, 1000, 1e6, 1e9, 60, 3600, 24, 1440, 86_400, 7, 12)


def factors(name: str, other: str) -> set[float]:
    """What a number under the other name may be multiplied by, to be in the unit of the first. It always has 1.

    A drop of 12 is a change of -12, so a name such as "drop" has the sign as part of its unit.
    """
    own, theirs = _units_in(name), _units_in(other)
    found = {1.0}
    if name != other:
        pairs = itertools.product(own - theirs, theirs - own)
        found |= {two[1] / one[1] for one, two in pairs if one[0] == two[0]}
    if bool(words.FALLS.search(name)) != bool(words.FALLS.search(other)):
        found |= {-factor for factor in found}
    return found


def is_measure(word: str) -> bool:
    """Whether it is a unit of time, length or the like."""
    return _UNITS.get(word, _ONE)[0] != _ONE[0]


def measure_of(word: str) -> tuple[str, float] | None:
    return _UNITS[word] if is_measure(word) else None


def clash(name: str, word: str) -> bool:
    """Whether a name states another unit of the word's kind, as `wait_minutes` does for "hours"."""
    unit, own = measure_of(word), _units_in(name)
    return unit is not None and unit not in own and any(kind == unit[0] != "calendar" for kind, _ in own)


def usual_factors() -> set[float]:
    """The factors by which a sign convention or a unit can make two results differ."""
    return {sign * factor**power for factor in _USUAL_FACTORS for sign in (1, -1) for power in (1, -1)}


def _units_in(name: str) -> set[tuple[str, float]]:
    found = {_UNITS[word] for word in _WORD.findall(_LEAST.sub("", name.casefold())) if word in _UNITS}
    return found if any(kind == _ONE[0] for kind, _ in found) else found | {_ONE}
