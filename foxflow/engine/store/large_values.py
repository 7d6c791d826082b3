"""A run's large values, each held once on disk and once in memory, however many nodes pass it on."""

import hashlib

from foxflow.engine.store.database import Database
from foxflow.model.values import Json, encode

_LARGE = 1024


class LargeValues:
    def __init__(self, database: Database, run_id: str) -> None:
        self._db = database
        self._run_id = run_id
        self._by_digest: dict[bytes, Json] = {}
        self._digests: dict[int, bytes] = {}
        """By the identity of the values above, which being there keeps alive."""

    def shared(self, value: Json) -> Json:
        """An equal value that the run has already, else this one."""
        _, digest = self.stored(value) if isinstance(value, str | list | dict) else (None, None)
        return self._by_digest[digest] if digest else value

    def stored(self, value: Json) -> tuple[str | None, bytes | None]:
        """What stands for a value in an event's row: its JSON, or the digest under which that is kept."""
        if value is None or id(value) in self._digests:
            return None, self._digests.get(id(value))
        if len(text := encode(value)) <= _LARGE:
            return text, None
        digest = hashlib.sha256(text.encode()).digest()
        if digest not in self._by_digest:
            self._by_digest[digest], self._digests[id(value)] = value, digest
            self._db.write("INSERT OR IGNORE INTO large_values VALUES (?, ?, ?)", (self._run_id, digest, text))
        return None, digest
