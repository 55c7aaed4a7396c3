import statistics
import time

TIMES = 5


def median_seconds(action):
    """After one call that is not counted."""
    action()
    spans = []
    for _ in range(TIMES):
        began = time.perf_counter()
        action()
        spans.append(time.perf_counter() - began)
    return statistics.median(spans)
