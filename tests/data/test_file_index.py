"""Ranking and searching many files."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import docx
import pandas as pd
import pytest
from PIL import Image

from chatbot.common.cache import Cache
from chatbot.common.errors import StoreError
from chatbot.data import embeddings, extracts, file_index
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Overrides
from tests.support.files import drawn, saved, sqlite_file, workbook


@pytest.fixture
def cache(tmp_path):
    told = []
    return Cache(tmp_path / "cache", tell=told.append), told


@pytest.fixture
def folder(cache):
    """Gives the set of these files, after some notes."""

    def make(*names, notes=12, **options):
        others = [saved(f"a{n}.txt", f"Nothing happened on day {n} of the week.") for n in range(notes)]
        return FileSet.of({name: Path(name) for name in [*others, *names]}, Overrides(cache=cache[0], **options))

    return make


def word_file():
    document = docx.Document()
    paragraph = document.add_paragraph("The wal")
    paragraph.add_run("rus sleeps.").bold = True
    document.save("z.docx")
    return "z.docx"


def parquet_file():
    pd.DataFrame({"animal": ["walrus"]}).to_parquet("z.parquet")
    return "z.parquet"


@pytest.mark.parametrize(
    ("make", "query"),
    [
        (lambda: saved("z.csv", "id;walrusWeight\n1;2\n"), "the mean weight of a walrus"),
        (lambda: saved("z.csv", "id,town\n1,Besançon\n2,Nîmes\n".encode("utf-16")), "sales in besancon"),
        (lambda: saved("z.xlsx", workbook(Stock=[["Title"], ["id", "n"], [48213, 1]])), "order 48213"),
        (lambda: saved("z.json", json.dumps([{"城市": "上海"}])), "上海有多少人"),
        (lambda: saved("z.html", "<html><table><tr><td>one</td><td>walrus</td></tr></table>"), "walruses"),
        (lambda: saved("z.md", "仓库的消防检查定于五月。"), "消防检查是什么时候"),
        (lambda: saved("z.md", "ราคาข้าวขึ้นในเดือนนี้"), "ราคาข้าวเท่าไร"),
        (lambda: saved("z.md", "किराया हर साल बढ़ता है"), "किराया कितना है"),
        (lambda: saved("z.md", "Гарантия на холодильник."), "ремонт холодильника"),
        (lambda: saved("z_lease2024.txt", "It is signed."), "the lease"),
        (lambda: sqlite_file("z.sqlite", "create table t (a); insert into t values ('walrus');"), "walrus"),
        (word_file, "walrus"),
        (parquet_file, "walrus"),
    ],
)
def test_a_file_is_found_by_its_name_columns_values_or_text(folder, make, query):
    name = make()
    files = folder(name)
    assert files.ranked(query)[0] == files.find(query)[0]["file"] == name


def test_find_gives_pages_and_rows_under_their_columns_from_few_files_too(folder):
    saved("z.pdf", drawn(lambda page: page.drawString(9, 99, "Hello"), lambda page: page.drawString(9, 99, "A walrus")))
    saved("z.csv", "id,animal\n" + "1,cat\n" * 900 + "2,walrus\n")
    found = {one["file"]: one for one in folder("z.pdf", "z.csv", notes=1).find("walrus")}
    assert found.pop("z.pdf") == {"file": "z.pdf", "page": 2, "text": "A walrus"}
    (table,) = found.values()
    assert table["page"] is None and table["text"].startswith("id,animal\n") and table["text"].endswith("2,walrus")


@pytest.mark.parametrize("query", ["", "?!", 'zebra" OR NEAR(* "', "\ud800\0", "\u0301"])
def test_a_query_is_only_words(folder, query):
    assert folder().find(query) == [] and len(folder().ranked(query)) == 12


def test_named_files_come_first_and_a_longer_name_does_not_name_a_shorter(folder):
    files = folder(saved("1.txt", "One"), saved("z.txt", "walrus tusks ivory"), saved("11.txt", "Eleven"))
    assert files.named_in("看11.txt的 walrus") == ["11.txt"]
    assert files.ranked("walrus tusks ivory, 1.txt")[:2] == ["1.txt", "z.txt"]


def test_few_files_are_not_indexed(folder, cache):
    assert list(folder(saved("z.txt", "walrus"), notes=7).readings("walrus"))[-1] == "z.txt"
    assert not cache[0].root.exists()


def test_files_are_read_once_by_all_threads_and_again_when_one_changes(folder, cache, monkeypatch):
    read = []
    monkeypatch.setattr(file_index, "extract", lambda path, *rest: read.append(path) or extracts.extract(path, *rest))
    sets = [folder(saved("z.txt", "walrus")) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        assert {names[0] for names in pool.map(lambda files: files.ranked("walrus"), sets * 2)} == {"z.txt"}
    assert len(read) == 13 and stat.S_IMODE((cache[0].root / "index").stat().st_mode) == 0o700
    assert sets[0].only(["a1.txt"]).find("walrus") == [] and len(read) == 13
    assert folder(saved("z.txt", "parrot")).find("walrus") == [] and read[13:] == [Path("z.txt")]


def test_a_changed_folder_s_index_is_the_same_as_a_new_one(folder, cache):
    names = [saved("t.csv", "walrus,town\n1,Bath\n"), saved("z.txt", "A walrus.\fIt lives in Bath.")]
    folder(*names).find("walrus")
    reused = folder(saved("b.txt", "Bath is a town."), *names)
    found = reused.find("walrus of Bath"), reused.index.entries
    shutil.rmtree(cache[0].root)
    new = folder("b.txt", *names)
    assert found == (new.find("walrus of Bath"), new.index.entries) and len(found[0]) == 4


def test_what_could_not_be_indexed_is_named(folder, monkeypatch):
    monkeypatch.setattr(extracts, "_MOST_OF_DATA", 100)
    Image.new("RGB", (9, 9)).save("y.png")
    files = folder(saved("x.docx", b"PK\x03\x04broken"), "y.png", saved("z.csv", "a,b\n" + "1,2\n" * 99))
    gaps = "Not searched in full: x.docx (cannot be read), y.png (a picture or binary), z.csv (only in part)."
    assert files.notes_on_unread(["a0.txt"])[1] == gaps and files.describe_unread(["a0.txt"], "day").endswith(gaps)


def test_a_cache_that_cannot_be_written_is_named(folder, cache):
    cache[0].root.write_text("A file is in its way.")
    with pytest.raises(StoreError, match="Cannot keep an index"):
        folder().find("day")


def test_meaning_is_used_only_where_words_fail(folder, monkeypatch):
    embedded = []

    def embed(texts, cache):
        embedded.extend(texts)
        return [[1.0, 0.0] if "leave" in text or "vacation" in text else [0.0, 1.0] for text in texts]

    monkeypatch.setattr(file_index, "embed", embed)
    files = folder(saved("z.txt", "Annual leave is 27 days."), notes=60, has_embeddings=True)
    assert files.ranked("annual leave")[0] == "z.txt" and not embedded
    assert replace(files, may_embed=False).ranked("vacation")[0] != "z.txt" and not embedded
    assert files.ranked("vacation")[0] == "z.txt"
    assert files.find("vacation") == [{"file": "z.txt", "page": None, "text": "Annual leave is 27 days."}]
    embedded.clear()
    changed = folder(saved("b.txt", "It rained."), "z.txt", notes=60, has_embeddings=True)
    assert changed.ranked("vacation")[0] == "z.txt" and embedded == ["vacation", "It rained."]


def test_words_still_rank_when_the_model_cannot_be_downloaded(folder, cache, site, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda model, name: f"{site.url}/{name}")
    files = folder(saved("z.txt", "Annual leave is 27 days."), notes=60, has_embeddings=True)
    assert files.ranked("leave, vacation or holiday")[0] == files.ranked("leave, break or rest")[0] == "z.txt"
    assert sum("could not be downloaded" in text for text in cache[1]) == 1


def test_the_model_is_not_installed_if_installs_are_off(tmp_path):
    with pytest.raises(embeddings.NoEmbeddings, match="CHATBOT_INSTALL is off"):
        embeddings.embed(["a"], Cache(tmp_path, may_install=False))
