"""Times builds of llama.cpp. Nothing else tells which is fastest: a well-made one can be slow on some processors."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from chatbot.common import system
from chatbot.llm.local.builds import Build
from chatbot.llm.local.instance import Address, BuildFailed

_USUAL_CALL = (300, 60)  # Tokens read and written.
_LONGEST_TIMING = 120


@dataclass(frozen=True)
class Speed:
    """Tokens a second."""

    reading: float
    writing: float

    @property
    def seconds_of_usual_call(self) -> float:
        return _USUAL_CALL[0] / self.reading + _USUAL_CALL[1] / self.writing

    def __str__(self) -> str:
        return f"reads {self.reading:.0f} tokens a second and writes {self.writing:.1f}"


def measure(address: Address, reads: int = 96, writes: int = 16) -> Speed:
    """The server's own timings of one call."""
    import httpx2

    call = {"prompt": list(range(1000, 1000 + reads)), "n_predict": writes, "ignore_eos": True, "cache_prompt": False}
    try:
        timings = address.post("/completion", call, _LONGEST_TIMING)["timings"]
        return Speed(float(timings["prompt_per_second"]), float(timings["predicted_per_second"]))
    except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
        raise BuildFailed(f"it could not be timed: {error}") from error


class Timings:
    """Each build's speed with one model, kept in that model's server folder. None means that the build failed."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "timings.json"
        stored = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        self.speeds = {build_id: Speed(**speed) if speed else None for build_id, speed in stored.items()}

    def untimed(self, builds: list[Build]) -> list[Build]:
        """The builds to time before one is chosen. With no choice to make, there are none."""
        return [build for build in builds if build.id not in self.speeds] if len(builds) > 1 else []

    def record(self, build: Build, speed: Speed | None) -> None:
        self.speeds[build.id] = speed
        stored = {build_id: one and asdict(one) for build_id, one in self.speeds.items()}
        system.write_atomically(self._path, json.dumps(stored).encode())

    def fastest_first(self, builds: list[Build]) -> list[Build]:
        def seconds(build: Build) -> float:
            speed = self.speeds.get(build.id)
            return speed.seconds_of_usual_call if speed else float("inf")

        return sorted(builds, key=seconds)
