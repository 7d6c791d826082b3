import sqlite3
from contextlib import closing

import pytest

from foxflow.engine.store import transaction
from foxflow.engine.store.transaction import Writer

INSERT = "INSERT INTO numbers VALUES (?)"


@pytest.fixture
def writer(tmp_path):
    with closing(Writer(str(tmp_path / "test.db"))) as connection:
        connection.execute("CREATE TABLE numbers (n UNIQUE)")
        yield connection


def stored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "test.db")) as reader:
        return [n for (n,) in reader.execute("SELECT n FROM numbers ORDER BY rowid")]


def test_rows_are_stored_in_order(writer, tmp_path):
    writer.pending = [(INSERT, [(3,), (1,)]), (INSERT, [(2,)])]
    writer.commit()
    assert stored(tmp_path) == [3, 1, 2]


def test_a_commit_that_fails_stores_nothing(writer, tmp_path):
    writer.pending = [(INSERT, [(1,), (2,), (1,)])]
    with pytest.raises(sqlite3.IntegrityError):
        writer.commit()
    assert stored(tmp_path) == []


def test_only_a_few_short_rows_for_a_disk_known_to_be_quick_count_as_brief(writer, monkeypatch):
    def is_brief(statement, count, text=""):
        writer.pending = [(statement, [(f"{n}{text}",) for n in range(count)])]
        return writer.will_be_brief

    monkeypatch.setattr(transaction, "_BRIEF_SECONDS", 3600)
    assert not is_brief(INSERT, 1)
    writer.commit()
    assert is_brief(INSERT, 16)
    assert not is_brief(INSERT, 17)
    assert not is_brief(INSERT, 1, "x" * 2**20)
    assert not is_brief("DELETE FROM numbers WHERE n > ?", 1)
    monkeypatch.setattr(transaction, "_BRIEF_SECONDS", 0)
    assert not is_brief(INSERT, 1)
