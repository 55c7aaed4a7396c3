"""Right answers, with whatever model the settings name.

Usage: python -m benchmarks.accuracy DATA FOLDER SET [ARM] [--held-out] [--first N] [--kinds KIND ...]

DATA holds dabench/, multihop/, tatqa/ and wtq/. FOLDER gathers the results, so the same command continues a stopped
run. Each set is split in two: even positions are for development, and odd ones are held out. Failures in the held-out
half are never printed.
"""

import argparse
import os
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from benchmarks.accuracy.arms import ARMS
from benchmarks.accuracy.replies import ReplyCache
from benchmarks.accuracy.scoring import is_declined
from benchmarks.accuracy.sets import SETS, web_for
from benchmarks.model import Journal


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("arm", choices=ARMS, nargs="?", default="ask")
    parser.add_argument("--held-out", action="store_true", help="the half that is only for reporting")
    parser.add_argument("--first", type=int, help="only this many of its questions")
    parser.add_argument("--kinds", nargs="+", help="only the questions of these kinds")
    parser.add_argument("--replies", type=Path, help="where the local model's replies are kept (FOLDER/replies)")
    options = parser.parse_args()
    data, cache = options.data.resolve(), ReplyCache((options.replies or options.folder / "replies").resolve())
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    cases = SETS[options.set](data)[options.held_out :: 2]
    cases = [case for case in cases if not options.kinds or _kind(case.name) in options.kinds][: options.first]
    # Without lessons, so that no question gains from an earlier one.
    os.environ.update(CHATBOT_HOME=str(Path("home").resolve()), CHATBOT_WEB="off", CHATBOT_LEARN="off")
    journal = Journal(f"{options.set}-{options.arm}.jsonl")
    with web_for(options.set, data):
        for case in (case for case in cases if case.name not in journal.results):
            began, cache.saved_seconds, cache.calls = time.monotonic(), 0.0, []
            result = ARMS[options.arm](case)
            seconds = round(time.monotonic() - began + cache.saved_seconds, 1)
            journal.add(case.name, seconds=seconds, calls=cache.calls, **result)
            verdict = "right" if case.is_right(result) else f"wrong: {result['answer']!r:.200} for {case.expected}"
            print(case.name, "done" if options.held_out else verdict, flush=True)
    scored = {case.name: (case.is_right(journal.results[case.name]), journal.results[case.name]) for case in cases}
    print(summary(list(scored.values())))
    for kind in filter(None, dict.fromkeys(map(_kind, scored))):
        print(f"{kind}: {summary([one for name, one in scored.items() if _kind(name) == kind])}")
    print(*profile([call for _, result in scored.values() for call in result["calls"]]), sep="\n")


def profile(calls):
    """Where the local model's time went, the costliest role first."""
    number, read, written, seconds = Counter(), Counter(), Counter(), Counter()
    for role, tokens_in, tokens_out, took in calls:
        number[role] += 1
        read[role] += tokens_in
        written[role] += tokens_out
        seconds[role] += took
    for role, total in seconds.most_common():
        yield f"{role}: {number[role]} calls read {read[role]} tokens and wrote {written[role]}, in {total:.0f} s"


def _kind(name):
    """A set that has kinds of question names them as 7-chart."""
    found = re.fullmatch(r"\d+-(.+)", name)
    return found[1] if found else ""


def summary(scored):
    right = sum(is_right for is_right, _ in scored)
    flagged = sum(not is_right and one.get("flagged", False) for is_right, one in scored)
    agreed = [is_right for is_right, one in scored if one.get("checked") == "agreed"]
    tokens, seconds = (statistics.mean(one[name] for _, one in scored) for name in ("input_tokens", "seconds"))
    slowest = max(one["seconds"] for _, one in scored)
    declined = sum(is_declined(one["answer"]) for _, one in scored)
    return (
        f"{right} of {len(scored)} right, {flagged} wrong and flagged, {len(scored) - right - flagged} wrong and not "
        f"flagged; {len(agreed)} agreed, {sum(agreed)} of them right; {declined} declined; "
        f"a mean of {tokens:.0f} input tokens and {seconds:.1f} s; the slowest took {slowest:.0f} s"
    )


if __name__ == "__main__":
    main()
