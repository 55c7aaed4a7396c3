"""Items share a sandbox, one after another, and still cannot see or spoil each other's state."""

from pathlib import Path

import pytest

from tests.support.model_server import script

NOTICE = """
import builtins, glob, json, os, resource, subprocess, time
home, tmp = os.environ['HOME'], os.environ['TMPDIR']
places = [*os.listdir(), *glob.glob(tmp + '/left*'), *glob.glob('/dev/shm/left*'), *glob.glob(home + '/left*')]
result = [places, hasattr(builtins, 'left'), hasattr(json, 'left'), os.environ.get('LEFT')]
result.append(resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 20)
try:
{}
except OSError:
    pass
time.sleep(0.05)
"""


@pytest.fixture
def items(run_tasks, each_sandbox):
    def run(code, **settings):
        tasks = script("a", "[1, 2, 3]"), script("b", code, ["a"]) | {"for_each": "a"}
        return run_tasks(*tasks, workers=1, **settings).tasks[1]

    return run


def test_they_share_an_interpreter_but_not_their_random_numbers(items):
    code = (
        "import os, random, numpy, pandas\nresult = [os.getppid(), os.getcwd(), random.random(), numpy.random.rand()]"
    )
    assert [len(set(column)) for column in zip(*items(code).result, strict=True)] == [1, 1, 3, 3]


@pytest.mark.parametrize(
    "leaving",
    [
        "builtins.left = json.left = os.environ['LEFT'] = '1'; open(home + '/left', 'w'); open(tmp + '/left', 'w')",
        "os.makedirs('.deep/er'); open('.deep/er/left', 'w'); os.chmod('.deep', 0); os.chmod('.', 0o500)",
        "open('/dev/shm/left', 'w')",
        "subprocess.Popen('sleep 0.1; while :; do : > .left; done', shell=True, start_new_session=True)",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (20, 20))",
        "os.rmdir(tmp); os.symlink('..', tmp)",
    ],
)
def test_nothing_that_one_leaves_reaches_the_next(items, leaving):
    done = items(NOTICE.format(f"    {leaving}"))
    assert done.result == [[[], False, False, None, True]] * 3, done.items


def test_one_cannot_reach_into_the_interpreter_or_keep_a_queue(items):
    code = """import ctypes, os
libc = ctypes.CDLL(None)
parent = os.getppid()
result = [libc.ptrace(16, parent, 0, 0), libc.msgget(7, 0o1666), os.access(f'/proc/{parent}/fd/1', os.R_OK)]"""
    assert items(code).result == [[-1, -1, False]] * 3


def test_one_that_dies_or_hangs_costs_only_itself(items):
    code = "import os, time\nitem == 1 and os.abort()\nitem == 2 and time.sleep(60)\nprint('done', item)\nresult = item"
    assert items(code, timeout=3).result == [None, None, 3]


def test_a_file_that_was_never_closed_is_whole(items):
    done = items("import json\njson.out = open(f'{item}.txt', 'w')\njson.out.write('whole')")
    assert [Path(path).read_text() for path in done.artifacts] == ["whole"] * 3
