"""The packages behind `load`, `tables` and `sql`, and for editing workbooks. Scripts get them with no download."""

import re
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from chatbot.common import system

# Without Pillow, openpyxl drops a workbook's pictures, which would be taken for the script's wish.
TABLE_PACKAGES = ("pandas", "duckdb", "pyarrow", "python-calamine", "openpyxl", "pillow")


def own_distributions() -> dict[str, metadata.Distribution]:
    """Those packages and all that they require, as ask has them installed. A Ray node may have only some."""
    found: dict[str, metadata.Distribution] = {}
    waiting = list(TABLE_PACKAGES)
    while waiting:
        name = waiting.pop()
        distribution = next(iter(metadata.distributions(name=name)), None)
        # A system's package manager keeps no list of a package's files.
        if name not in found and distribution and distribution.read_text("RECORD"):
            found[name] = distribution
            required = [line for line in distribution.requires or () if "extra" not in line]
            waiting += [re.split(r"[^\w.-]", line)[0] for line in required]
    return found


def copy_missing(distributions: dict[str, metadata.Distribution], site_packages: Path) -> None:
    """Links the files of each distribution into an environment, unless it has a version of its own."""
    for name, distribution in distributions.items():
        if any(metadata.distributions(name=name, path=[str(site_packages)])):
            continue
        for file in distribution.files or ():
            source = Path(str(file.locate()))
            if file.parts[0] != ".." and source.is_file():
                (site_packages / file).parent.mkdir(parents=True, exist_ok=True)
                system.link_or_copy(source, site_packages / file)
                _link_bytecode(source, site_packages / file)


def _link_bytecode(source: Path, target: Path) -> None:
    """A module that ask has imported need not be compiled again."""
    if source.suffix == ".py" and (compiled := Path(cache_from_source(source))).is_file():
        copy = target.parent / "__pycache__" / compiled.name  # Scripts do not get our PYTHONPYCACHEPREFIX.
        copy.parent.mkdir(exist_ok=True)
        system.link_or_copy(compiled, copy)
