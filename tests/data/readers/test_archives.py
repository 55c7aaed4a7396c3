import bz2
import gzip
import io
import tarfile

import pytest

from chatbot import UsageError
from tests.support.files import files_of, saved, workbook, zipped
from tests.support.model_server import fenced, plan, task

SALES = "town;n\nOslo;1,5\nBern;2,5\n"


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CHATBOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def tarred(*members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text, link in members:
            member = tarfile.TarInfo(name)
            member.size, member.linkname, member.type = len(text), link, tarfile.SYMTYPE if link else tarfile.REGTYPE
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def test_an_archive_is_read_like_a_folder(bot, run_code):
    inner = {"2024/sales.csv": SALES, "book.xlsx": workbook(A=[["x"], [1]], B=[["y"], [2]]), "read me.txt": "Hello."}
    saved("data.zip", zipped(inner | {"__MACOSX/._x": "x", ".env": "KEY=1", "old.csv.gz": gzip.compress(b"z\n9\n")}))
    names = ["2024/sales.csv", "book.xlsx:A", "book.xlsx:B", "old.csv"]
    assert bot.preview("data.zip").tables == names
    code = """import zipfile
result = [list(tables('data.zip')), load('data/2024/sales.csv').n.sum(), sql('select sum(n) from sales').squeeze()]
result += [load('data/read me.txt'), len(zipfile.ZipFile('data.zip').namelist())]"""
    done = run_code(code, files=["data.zip"])
    assert done.result == [names, 4, 4, "Hello.", 6], done.error


def test_a_compressed_file_is_read_as_the_file_in_it(run_code):
    files = [saved("a.csv.gz", gzip.compress(SALES.encode())), saved("b.csv.bz2", bz2.compress(SALES.encode()))]
    files.append(saved("c.tgz", tarred(("c/t.csv", SALES, ""))))
    done = run_code("[load(name).n.sum() for name in ('a.csv.gz', 'a.csv', 'b.csv', 'c/t.csv')]", files=files)
    assert done.result == [4] * 4, done.error


def test_the_model_is_shown_the_files_and_can_go_through_them(bot, model):
    model.on("plan", plan(task("a", "python", "Add up n", for_each="*.csv")))
    model.on("code", fenced("result = load(item).n.sum()"))
    run = bot.ask("Add up each file", [saved("data.zip", zipped({"a.csv": SALES, "b.csv": "n\n7\n"}))])
    assert (run.tasks[0].result, "In data/a.csv:\n2 rows" in model.calls("plan")[0].text) == ([4, 7], True)


def test_no_member_lands_outside(own_cache, tmp_path):
    saved("links.tar.gz", tarred(("out", "", str(tmp_path)), ("out/a.txt", "x", ""), (f"{tmp_path}/b.txt", "x", "")))
    assert all(path.is_relative_to(own_cache) for path in files_of("links.tar.gz").given.values())
    assert not list(tmp_path.glob("*.txt"))


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth else {"a.txt": "x"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: zipped({"../up.txt": "x"}), "would land outside"),
        (lambda: zipped({f"{n}.txt": "" for n in range(10_001)}), "more than 10,000 files"),
        (lambda: nested(3), "more than 3 deep"),
        (lambda: zipped({"a.csv": SALES * 50})[:-30], "is damaged"),
        (lambda: gzip.compress(SALES.encode())[:-9], "is damaged"),
        (lambda: zipped({"a.csv": SALES}).replace(b"\x14\x00\x00\x00\x08", b"\x14\x00\x01\x00\x08"), "password"),
        (lambda: zipped({".hidden": "x"}), "holds no file"),
    ],
)
def test_a_bad_archive_is_refused_before_any_model_call(bot, model, own_cache, content, cause):
    with pytest.raises(UsageError, match=cause):
        bot.ask("What is in it?", [saved("data.zip", content())])
    assert not model.asked
