"""Installs the packages that most scripts need, while the user waits for the local model's download."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from chatbot.common.cancellation import Cancellation
from chatbot.common.config import Settings
from chatbot.common.errors import Cancelled, ChatbotError
from chatbot.runtime.sandbox.environment import PackageEnvironment

log = logging.getLogger(__name__)


@contextmanager
def installing_common_packages(settings: Settings) -> Iterator[None]:
    """Installs them in the background, until the block ends. What is missing then is installed when it is needed."""
    cancel = Cancellation()

    def install() -> None:
        try:
            environment = PackageEnvironment(settings.cache, cancel)
            environment.add_table_packages(lambda text: None)
            environment.install(["matplotlib"], float("inf"), lambda text: None)
        except (Cancelled, ChatbotError, OSError) as error:
            log.info("The common packages were not installed ahead: %r", error)

    if settings.install == "on":
        threading.Thread(target=install, name="prefetch", daemon=True).start()
    try:
        yield
    finally:
        cancel.cancel()
