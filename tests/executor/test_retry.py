from chatbot.common.errors import ModelError, TaskError
from chatbot.executor.retry import RetryPolicy

POLICY = RetryPolicy(retries=3, backoff=1)


def test_backoff_grows_and_has_jitter():
    for used, ceiling in enumerate([1, 2, 4]):
        delays = {POLICY.delay(TaskError("transient", "", ""), used) for _ in range(50)}
        assert len(delays) > 1 and all(ceiling / 4 <= delay <= ceiling for delay in delays)


def test_retry_after_is_a_floor():
    assert POLICY.delay(TaskError("transient", "", "", retry_after=9), 0) == 9


def test_each_kind_gets_its_allowance():
    def retries(error):
        return sum(POLICY.delay(error, used) is not None for used in range(20))

    assert [retries(TaskError(kind, "", "")) for kind in ("transient", "repairable", "permanent")] == [3, 3, 0]
    assert retries(ModelError("transient", "", "")) == 6
