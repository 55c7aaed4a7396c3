"""What real libraries need works in each sandbox: in a script, and in the forks that run items and workers."""

import secrets
from pathlib import Path

import pytest

from tests.support.files import saved
from tests.support.model_server import script

LIBRARIES = {
    "duckdb": """import duckdb
result = sql('select sum(n) from t').squeeze() + duckdb.sql("select max(n) from 't.csv'").fetchall()[0][0] + 1""",
    "pyarrow": """import pyarrow.csv, pyarrow.dataset, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.csv.read_csv('t.csv'), 't.parquet')
result = pyarrow.dataset.dataset('t.parquet').count_rows() + 7""",
    "matplotlib": """import os, matplotlib.pyplot as plt
plt.plot([1, 2])
plt.savefig('a.png')
result = 10 * (os.path.getsize('a.png') > 1000)""",
    "scikit-learn": """from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
x = [[n] for n in range(16)]
KMeans(2).fit(x)
result = round(cross_val_score(LinearRegression(), x, range(16), cv=2, n_jobs=2).sum()) * 5""",
    "multiprocessing": """import concurrent.futures, multiprocessing as mp
from multiprocessing import shared_memory
def queried(n):
    return int(sql(f'select {n}').squeeze())
def add(total):
    with total.get_lock():
        total.value += 1
with mp.Pool(2) as pool, concurrent.futures.ProcessPoolExecutor(2) as executor:
    total = mp.Value('i', sum(pool.map(queried, [1, 2])) + sum(executor.map(abs, [-4])))
workers = [mp.Process(target=add, args=[total]) for _ in range(2)]
[worker.start() for worker in workers], [worker.join() for worker in workers]
made = shared_memory.SharedMemory(create=True, size=1)
made.buf[0] = 1
opened = shared_memory.SharedMemory(made.name)
result = total.value + opened.buf[0]
made.unlink()""",
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_works_in_a_script_and_in_an_item(each_sandbox, run_tasks, library):
    code = LIBRARIES[library]
    tasks = script("whole", code), script("items", code) | {"for_each": "files"}
    run = run_tasks(*tasks, files=[saved("t.csv", "n\n1\n2\n3\n")])
    assert [(done.result, done.error) for done in run.tasks] == [(10, None), ([10], None)]


def test_the_machines_shared_memory_stays_closed(each_sandbox, run_code):
    secret = Path("/dev/shm", f"ask-test-{secrets.token_hex(4)}")
    secret.write_text("private")
    try:
        assert run_code(f"open({str(secret)!r}).read()").status == "dead"
        opened = f"from multiprocessing.shared_memory import SharedMemory\nSharedMemory({secret.name!r}).size"
        assert "FileNotFoundError" in run_code(opened).error
    finally:
        secret.unlink()
