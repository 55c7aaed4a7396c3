"""A real redis-server on loopback, which persists every write."""

import subprocess

import redis

from tests.support.http import unused_port
from tests.support.processes import wait_until
from tests.support.programs import program


class RedisServer:
    def __init__(self, folder):
        program("redis-server")
        self._folder, self._port = folder, unused_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = {"port": self._port, "bind": "127.0.0.1", "appendonly": "yes", "appendfsync": "always", "save": ""}
        arguments = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._process = subprocess.Popen(["redis-server", *arguments], cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
