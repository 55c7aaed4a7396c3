"""The local model as an LLM: fetched, started and restarted as calls need it."""

import functools
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chatbot.common.config import Settings
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.events import Listener, Notice
from chatbot.llm.address import ModelAddress
from chatbot.llm.base import LLM, OnText, Reply, Request
from chatbot.llm.local import catalog, compiler, speed
from chatbot.llm.local.instance import Address, BuildFailed
from chatbot.llm.local.library import Library
from chatbot.llm.local.process import ServerProcess, ServerSettings
from chatbot.llm.local.size import count_parameters
from chatbot.llm.model_profile import FREE, LARGEST_SMALL, ModelProfile, profile_for
from chatbot.llm.server_memory import ServerMemory

_CONTEXT_OF_SMALL, _CONTEXT_OF_LARGE = 8192, 16384
_ROOM_OF_SMALL = 3000  # Set by speed, not by the context: two cores read a thousand characters in 20 to 60 seconds.

_LOOP = re.compile(r"((?=.{0,12}[A-Za-z]).{16,200}?)\1{4}", re.DOTALL)  # It is matched from the end.
_LOOKED_AT = 1000


class LocalModel:
    """The local model. `wanted` is a name, a path, or "" for the default, which must first pass `trial`."""

    def __init__(
        self, wanted: str, library: Library, settings: Settings, emit: Listener, trial: Callable[[LLM], bool]
    ) -> None:
        self._wanted = wanted
        self._library = library
        self._settings = settings
        self._emit = emit
        self._trial = trial
        self._path = library.find(wanted)
        self._connection: tuple[Address, LLM] | None = None
        self._fetching = threading.Lock()
        self._turn = threading.Lock()

    @property
    def name(self) -> str:
        known = catalog.find(self._wanted)
        name = self._path.stem if self._path else known.name if known else None
        return f"local:{name}" if name else "local"

    @property
    def profile(self) -> ModelProfile:
        profile = replace(profile_for(self._context, is_small=self._is_small), prices=FREE, follows_grammars=True)
        return replace(profile, room=_ROOM_OF_SMALL) if self._is_small else profile

    @functools.cached_property
    def _is_small(self) -> bool:
        """Every model that can be fetched by name is small."""
        if self._settings.model_size:
            return self._settings.model_size == "small"
        is_users_own = self._path is not None and catalog.find(self._path.stem) is None
        return not (self._path and is_users_own) or count_parameters(self._path) <= LARGEST_SMALL

    @property
    def _context(self) -> int:
        return self._settings.context_tokens or (_CONTEXT_OF_SMALL if self._is_small else _CONTEXT_OF_LARGE)

    @property
    def is_fetched(self) -> bool:
        return self._path is not None

    @property
    def is_running(self) -> bool:
        return self._path is not None and self._server(self._path).address() is not None

    def fetch(self) -> Path:
        with self._fetching:
            self._path = self._path or self._library.fetch(self._wanted, self._passes_trial)
            return self._path

    def start_ahead(self) -> None:
        """Starts the server in the background, if the model has been fetched. The first call reports any failure."""

        def start(path: Path) -> None:
            with suppress(ModelError, OSError):
                self._server(path).start(self._server_settings(path))

        if self._path:
            threading.Thread(target=start, args=[self._path], daemon=True).start()

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        def watch(text: str) -> None:
            # Left alone, a small model that has begun to repeat itself goes on for minutes.
            before = without_loop(text)
            if before != text:
                raise ReplyCut(before)
            if on_text:
                on_text(text)

        path = self.fetch()
        # The server takes one call at a time. Waiting here keeps the wait from counting as a time-out.
        with self._turn, self._server(path).in_use():
            watch("")
            address, client = self._connect(path)
            prefixes, fixed = self._server(path).prefixes(path, address), request.messages[: request.fixed_messages]
            if prefixes.is_unsaved(fixed):
                self._emit(Notice("The local model is reading its instructions. This happens once."))
                prefixes.save(fixed)
            return client.complete(request, watch)

    def describe_speed(self) -> str:
        """Times the build of llama.cpp that is in use, and lists the others with the speeds that they had."""
        path = self.fetch()
        server, settings = self._server(path), self._server_settings(path)
        with self._turn, server.in_use():
            address = self._connect(path)[0]
            try:
                parts = [f"{address.build} {speed.measure(address)}"]
            except BuildFailed as error:
                raise ModelError("transient", "LocalModel", f"{address.build}: {error}") from error
        known = server.timings().speeds
        for build in (build for build in settings.builds() if build.name != address.build):
            about = (known[build.id] or "does not work") if build.id in known else "is timed at the next start"
            parts.append(f"not in use: {build.name}, which {about}")
        return "; ".join(filter(None, [*parts, compiler.status(settings.cache) if settings.may_compile else None]))

    def _server_settings(self, path: Path) -> ServerSettings:
        settings = self._settings
        return ServerSettings(
            model=path,
            cache=settings.cache,
            context_tokens=self._context,
            idle_seconds=settings.local_idle_minutes * 60,
            only_wheel=settings.local_build == "wheel",
            may_compile=settings.local_build == "auto" and settings.install == "on",
            reads_ahead=self._is_small,
        )

    def _server(self, path: Path) -> ServerProcess:
        return ServerProcess.of(self._settings.cache, path)

    def _connect(self, path: Path) -> tuple[Address, LLM]:
        from chatbot.llm.client import OpenAIClient
        from chatbot.llm.endpoint import Endpoint

        server = self._server(path)
        address = server.address()
        if address is None:
            settings = self._server_settings(path)
            is_timing = server.timings().untimed(settings.builds())
            timing = " This once, each build of llama.cpp is timed, to use the fastest." if is_timing else ""
            self._emit(Notice(f"Starting the local model {path.stem}.{timing}"))
            address = server.start(settings)
        if self._connection is None or self._connection[0] != address:
            timeout = self._settings.model_timeout
            own = ModelAddress(address.url, self.name, address.key)
            endpoint = Endpoint(own, self.profile, timeout, self._context, lambda *usage: 0.0, is_own=True)
            self._connection = address, OpenAIClient(endpoint, self._emit, ServerMemory(None, own.url, own.model))
        return self._connection

    def _passes_trial(self, path: Path) -> bool:
        self._emit(Notice(f"Trying {path.stem} on a first plan."))
        passed = self._trial(LocalModel(str(path), self._library, self._settings, self._emit, self._trial))
        if not passed:
            self._server(path).stop()
        return passed


def without_loop(text: str) -> str:
    """The text without a loop at its end: words that repeat five times are kept once."""
    loop = _LOOP.match(text[-_LOOKED_AT:][::-1])
    return text[: len(text) - loop.end() + len(loop[1])] if loop else text
