"""Checkpoints in Redis, files included, so that another machine can resume a run.

Keys, all under `ask:`: `format`; `runs`, ids by start time; and for each run `run:ID:` with `head`, `tasks` (a hash by
position), `dead` (positions), `calls`, `files` (a hash of each path's number of chunks), `chunks` and `holder`.

A claim is a token in `holder`. It counts while its owner listens on the token's channel, which ends the moment that
process dies, and while `alive:TOKEN` is renewed, which covers a machine that vanishes without closing its connections.
Every save checks the token, so a holder that was given up on cannot write.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import redis
from pydantic import ValidationError
from redis.backoff import NoBackoff
from redis.retry import Retry

from chatbot.checkpoint.base import RunBusy
from chatbot.checkpoint.formats import read_head, read_tasks
from chatbot.common import system
from chatbot.common.errors import StoreError, StoreTooNew
from chatbot.common.redaction import redact
from chatbot.models.state import FORMAT, ModelCall, RunHead, TaskState

T = TypeVar("T")
_CHUNK_BYTES = 4 * 2**20
_LEASE_SECONDS = 30
_HEARTBEAT_SECONDS = 0.5
_PAGE = 200
_PARTS = ("head", "tasks", "dead", "calls", "files", "chunks", "holder")


def _key(run_id: str, part: str) -> str:
    return f"ask:run:{run_id}:{part}"


def _alive(token: str) -> str:
    return f"ask:alive:{token}"


class RedisStore:
    """A CheckpointStore that waits up to `patience` seconds for a server that restarts."""

    def __init__(self, url: str, patience: float = 30) -> None:
        self._where = redact(url)
        self._patience = patience
        self._redis: Any = redis.Redis.from_url(
            url, socket_connect_timeout=3, socket_timeout=15, retry=Retry(NoBackoff(), 0)
        )
        self._checked = False
        self._tokens: dict[str, str] = {}

    def describe(self) -> str:
        self._do(self._redis.ping)
        return f"Redis, format {FORMAT}, at {self._where}"

    @contextmanager
    def claim(self, run_id: str) -> Iterator[None]:
        token = secrets.token_hex(16)

        def take(pipe: Any) -> None:
            holder = self._holder(pipe, run_id)
            if holder != token and self._is_alive(holder):
                raise RunBusy(run_id)
            pipe.multi()
            pipe.set(_key(run_id, "holder"), token)

        with self._showing_life(token):
            self._do(lambda: self._redis.transaction(take, _key(run_id, "holder")))
            self._tokens[run_id] = token
            try:
                yield
            finally:
                del self._tokens[run_id]

    def is_claimed(self, run_id: str) -> bool:
        return self._do(lambda: self._is_alive(self._holder(self._redis, run_id)))

    def save(self, head: RunHead, tasks: Sequence[TaskState], *, keeps_head: bool = False) -> None:
        run_id, token = head.run_id, self._tokens[head.run_id]

        def write(pipe: Any) -> None:
            if self._holder(pipe, run_id) not in (token, None):
                raise StoreError(f"Run {run_id} was taken over by another process while this one was out of reach.")
            pipe.multi()
            pipe.set(_key(run_id, "holder"), token)
            if not keeps_head:
                pipe.set(_key(run_id, "head"), head.model_dump_json())
                pipe.zadd("ask:runs", {run_id: head.started_at.timestamp()})
            for task in tasks:
                pipe.hset(_key(run_id, "tasks"), task.position, task.model_dump_json())
                (pipe.sadd if task.is_dead_letter else pipe.srem)(_key(run_id, "dead"), task.position)

        self._do(lambda: self._redis.transaction(write, _key(run_id, "holder")))

    def load(self, run_id: str) -> tuple[RunHead, list[TaskState]] | None:
        def read() -> tuple[RunHead, list[TaskState]] | None:
            data, tasks = self._redis.pipeline().get(_key(run_id, "head")).hvals(_key(run_id, "tasks")).execute()
            if data is None:
                return None
            head = read_head(data)
            return head, read_tasks(head, tasks)

        return self._do(read)

    def heads(self) -> Iterator[RunHead]:
        ids = self._run_ids()
        for start in range(0, len(ids), _PAGE):
            yield from self._heads_of(ids[start : start + _PAGE])

    def runs_with_dead_letters(self) -> list[str]:
        ids = self._run_ids()

        def read() -> list[str]:
            pipe = self._redis.pipeline()
            for run_id in ids:
                pipe.exists(_key(run_id, "dead"))
            return [run_id for run_id, found in zip(ids, pipe.execute(), strict=True) if found]

        return self._do(read)

    def add_call(self, run_id: str, call: ModelCall) -> None:
        field = f"{time.time_ns():020}-{secrets.token_hex(4)}"  # Sorts in order, and makes a repeat harmless.
        self._do(lambda: self._redis.hset(_key(run_id, "calls"), field, call.model_dump_json()))

    def calls(self, run_id: str) -> list[ModelCall]:
        def read() -> list[ModelCall]:
            stored = self._redis.hgetall(_key(run_id, "calls"))
            return [ModelCall.model_validate_json(stored[field]) for field in sorted(stored)]

        return self._do(read)

    def keep_files(self, run_id: str, folder: Path, paths: Iterable[str]) -> None:
        def upload() -> None:
            for path in wanted:
                chunks = 0
                with (folder / path).open("rb") as file:
                    while chunk := file.read(_CHUNK_BYTES):
                        self._redis.hset(_key(run_id, "chunks"), f"{chunks}:{path}", chunk)
                        chunks += 1
                self._redis.hset(_key(run_id, "files"), path, chunks)

        wanted = list(paths)
        self._do(upload)

    def restore_files(self, run_id: str, folder: Path) -> None:
        def download() -> None:
            for name, chunks in self._redis.hgetall(_key(run_id, "files")).items():
                path = name.decode()
                if not (folder / path).resolve().is_relative_to(folder.resolve()):
                    raise self._damaged(f"the file {path!r} lies outside its run")
                if not (folder / path).exists():
                    with system.replacing(folder / path) as file:
                        for number in range(int(chunks)):
                            chunk = self._redis.hget(_key(run_id, "chunks"), f"{number}:{path}")
                            if chunk is None:
                                raise self._damaged(f"a part of the file {path!r} is gone")
                            file.write(chunk)

        self._do(download)

    def delete(self, run_id: str) -> None:
        keys = [_key(run_id, part) for part in _PARTS]
        self._do(lambda: self._redis.pipeline().delete(*keys).zrem("ask:runs", run_id).execute())

    def close(self) -> None:
        self._redis.close()

    def _run_ids(self) -> list[str]:
        return [run_id.decode() for run_id in self._do(lambda: self._redis.zrevrange("ask:runs", 0, -1))]

    def _heads_of(self, ids: list[str]) -> list[RunHead]:
        keys = [_key(run_id, "head") for run_id in ids]
        return self._do(lambda: [read_head(head) for head in self._redis.mget(keys) if head])

    @staticmethod
    def _holder(connection: Any, run_id: str) -> str | None:
        token = connection.get(_key(run_id, "holder"))
        return token.decode() if token else None

    def _is_alive(self, token: str | None) -> bool:
        if token is None or not self._redis.exists(_alive(token)):
            return False
        return bool(self._redis.pubsub_numsub(_alive(token))[0][1])

    @contextmanager
    def _showing_life(self, token: str) -> Iterator[None]:
        channel = self._redis.pubsub()
        done = threading.Event()

        def beat() -> None:
            channel.subscribe(_alive(token))  # Reconnects too, after a restart.
            channel.get_message(timeout=3)
            self._redis.set(_alive(token), 1, ex=_LEASE_SECONDS)

        def keep_beating() -> None:
            while not done.wait(_HEARTBEAT_SECONDS):
                with suppress(redis.RedisError, OSError):
                    beat()
            channel.close()

        self._do(beat)
        threading.Thread(target=keep_beating, name="redis-heartbeat", daemon=True).start()
        try:
            yield
        finally:
            done.set()
            with suppress(redis.RedisError):
                self._redis.delete(_alive(token))

    def _do(self, action: Callable[[], T]) -> T:
        """Runs an idempotent action, and retries it while a server that was once reachable is down."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                self._check_format()
                return action()
            except (redis.ConnectionError, redis.TimeoutError) as error:
                if not self._checked or time.monotonic() > deadline:
                    remedy = "Start it, or check CHATBOT_STORE."
                    raise StoreError(f"Cannot reach Redis at {self._where}: {redact(str(error))} {remedy}") from error
                time.sleep(0.1)
            except ValidationError as error:
                raise self._damaged("a record cannot be read") from error
            except (redis.RedisError, OSError) as error:
                raise StoreError(f"Cannot use the store at {self._where}: {redact(str(error))}") from error

    def _check_format(self) -> None:
        if not self._checked:
            self._redis.set("ask:format", FORMAT, nx=True)
            found = self._redis.get("ask:format")
            if not found.isdigit():
                raise self._damaged("its format number cannot be read")
            if int(found) > FORMAT:
                raise StoreTooNew(self._where, int(found), FORMAT)
            if int(found) < FORMAT:  # So that an older release does not misread what this one stores.
                self._redis.set("ask:format", FORMAT)
            self._checked = True

    def _damaged(self, reason: str) -> StoreError:
        return StoreError(f"The store at {self._where} is damaged ({reason}). It was left as it is.")
