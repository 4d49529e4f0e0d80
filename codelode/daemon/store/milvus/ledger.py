"""Which of an index's vectors Milvus is known to hold, and under which keys."""

import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from sqlalchemy import ClauseElement, Column, Index, Integer, MetaData, Table, Text, bindparam, delete, func, select
from sqlalchemy.schema import CreateIndex, CreateTable

from codelode.daemon.store.connection import Connection, as_list, listed
from codelode.daemon.store.database import Database
from codelode.daemon.store.milvus.collection import Receipt, today
from codelode.daemon.store.schema import FILE_SHIFT

_metadata = MetaData()
_sent = Table(
    "sent",
    _metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text),
    Column("file", Integer),  # Negative for a card.
)
_receipt = Table(
    "receipt", _metadata, Column("name", Text, primary_key=True), Column("serial", Integer), Column("day", Integer)
)
_CREATION: list[ClauseElement] = [
    CreateTable(_sent),
    CreateTable(_receipt),
    CreateIndex(Index("sent_by_key", _sent.c.key)),
    CreateIndex(Index("sent_by_file", _sent.c.file)),
]
_RECEIPT = select(_receipt)
_KEYS = select(_sent.c.id, _sent.c.key).where(_sent.c.id.in_(listed("ids")))
_IDS = select(_sent.c.key, _sent.c.id).where(_sent.c.key.in_(listed("keys")))
_AFTER = select(_sent.c.id).where(_sent.c.id > bindparam("last")).order_by(_sent.c.id).limit(bindparam("limit"))
_FORGET = delete(_sent).where(_sent.c.id.in_(listed("ids")))
_CLEAR = [delete(_sent), delete(_receipt)]
_COUNT_CHUNKS, _COUNT_CARDS, _COUNT_IN = (
    select(func.count()).select_from(select(_sent.c.id).where(condition).limit(bindparam("limit")).subquery())
    for condition in (_sent.c.id > 0, _sent.c.id < 0, _sent.c.file.in_(listed("files")))
)


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "milvus-1.sqlite", _CREATION)

    def receipt(self) -> Receipt:
        with self.database.reading() as connection:
            rows = connection.run(_RECEIPT)
        return Receipt(*rows[0]) if rows else Receipt(secrets.token_hex(16), 0, today())

    def keys(self, ids: Iterable[int]) -> dict[int, str]:
        with self.database.reading() as connection:
            return dict(connection.run(_KEYS, ids=as_list(ids)))

    def ids(self, keys: list[str]) -> list[int]:
        """In the order of the keys. Equal chunks of one file share a key."""
        with self.database.reading() as connection:
            rows = connection.run(_IDS, keys=as_list(keys))
        rank = {key: number for number, key in enumerate(keys)}
        return [row[1] for row in sorted(rows, key=lambda row: (rank[row[0]], row[1]))]

    def after(self, last: int, limit: int) -> list[int]:
        with self.database.reading() as connection:
            return [row[0] for row in connection.run(_AFTER, last=last, limit=limit)]

    def count(self, within: Collection[int] | None, limit: int, *, cards: bool) -> int:
        """Up to `limit`."""
        with self.database.reading() as connection:
            if within is None:
                return int(connection.run(_COUNT_CARDS if cards else _COUNT_CHUNKS, limit=limit)[0][0])
            files = as_list(-file if cards else file for file in within)
            return int(connection.run(_COUNT_IN, files=files, limit=limit)[0][0])

    def record(self, sent: Mapping[int, str], receipt: Receipt) -> None:
        def job(connection: Connection) -> None:
            connection.insert(_sent, [(chunk_id, key, chunk_id >> FILE_SHIFT) for chunk_id, key in sent.items()])
            connection.insert(_receipt, [receipt])

        self.database.write(job)

    def forget(self, ids: Iterable[int]) -> None:
        self.database.write(lambda connection: connection.run(_FORGET, ids=as_list(ids)))

    def clear(self) -> None:
        self.database.write(lambda connection: [connection.run(statement) for statement in _CLEAR])
