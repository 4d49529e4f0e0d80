"""One repository's rows in one model's Milvus collection. A row holds a vector and hashes: no text and no path.

Every checkout of the repository shares the rows, so none may delete one that it no longer needs. Each renews those
it uses instead, and the rest expire.
"""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from codelode.daemon.store.keys import content_key
from codelode.daemon.store.milvus.server import Server

CALL_S = 15
RENEW_DAYS, KEEP_DAYS = 30, 90  # A row in use is at most twice RENEW_DAYS old.
MAX_HITS = 16_384  # Milvus's limit.
FOUND_AT_ONCE = 1024
CHUNK, CARD, RECEIPT = range(3)
_CONSISTENCY = "Session"  # Sees its own writes, without the wait that "Strong" adds to every search.


class Row(NamedTuple):
    key: str
    kind: int
    path: str
    vector: NDArray[np.float32]


class Receipt(NamedTuple):
    """A row that a checkout rewrites with each delivery. If it is missing or older, the server has lost data."""

    name: str
    serial: int  # 0 until there is one on the server.
    day: int  # When the deliveries began.


def today() -> int:
    return int(time.time() // 86_400)


class Rows:
    def __init__(self, server: Server, fingerprint: str, repository: str) -> None:
        self.fingerprint, self._server, self._is_loaded = fingerprint, server, False
        self.collection = f"codelode_1_{content_key(fingerprint, '')[:16]}"
        self._repository = content_key("repository", repository)[:16]
        self._ours = f'repository == "{self._repository}"'

    def vectors(self, keys: Collection[str]) -> dict[str, NDArray[np.float16]]:
        """From any repository, since a fork or a mirror goes by another name."""
        found: dict[str, NDArray[np.float16]] = {}
        while missing := [key for key in keys if key not in found]:
            page = self._query(f"key in {json.dumps(missing)}", ["key", "vector"], limit=FOUND_AT_ONCE)
            found |= {row["key"]: np.array(row["vector"], np.float16) for row in page}
            if len(page) < FOUND_AT_ONCE:
                break
        return found

    def holds(self, receipt: Receipt) -> bool:
        serial = max((row["file"] for row in self._by_key([receipt.name], "file")), default=0)
        return serial >= receipt.serial and today() - receipt.day <= RENEW_DAYS

    def deliver(self, rows: Sequence[Row], receipt: Receipt) -> None:
        """Sends only what is missing or due for renewal."""
        unsent, oldest = {row.key: row for row in rows}, receipt.day - RENEW_DAYS
        for there in self._by_key(list(unsent), "key", "day"):
            if there["day"] >= oldest:
                unsent.pop(there["key"], None)
        data = [self._entity(row.key, row.kind, self._tag(row.path), today(), row.vector) for row in unsent.values()]
        # As old as any row that it vouches for, so that it expires first.
        data.append(self._entity(receipt.name, RECEIPT, receipt.serial, oldest, rows[0].vector))
        with self._client(create_for=len(rows[0].vector)) as client, self._server.writing:
            client.upsert(self.collection, data, timeout=CALL_S)

    def nearest(self, vector: NDArray[Any], kind: int, paths: Collection[str] | None, limit: int) -> list[str]:
        """Keys, the nearest first."""
        files = "" if paths is None else f" and file in {list(map(self._tag, paths))}"
        with self._client() as client:
            if not client:
                return []
            hits = client.search(
                self.collection,
                [vector.astype(np.float32).tolist()],
                filter=f"{self._ours} and kind == {kind}{files}",
                limit=limit,
                consistency_level=_CONSISTENCY,
                timeout=CALL_S,
            )
            return [hit["id"].removeprefix(self._repository) for hit in hits[0]]

    def expire(self) -> None:
        with self._client() as client, self._server.writing:
            if client:
                client.delete(self.collection, filter=f"{self._ours} and day < {today() - KEEP_DAYS}", timeout=CALL_S)

    def _tag(self, path: str) -> int:
        return xxh3_64_intdigest(f"{self._repository}{path}".encode(errors="replace")) >> 1

    def _entity(self, key: str, kind: int, file: int, day: int, vector: NDArray[np.float32]) -> dict[str, Any]:
        names = {"id": self._repository + key, "repository": self._repository, "key": key}
        return names | {"kind": kind, "file": file, "day": day, "vector": vector.tolist()}

    def _by_key(self, keys: Sequence[str], *fields: str) -> list[dict[str, Any]]:
        return self._query(f"id in {json.dumps([self._repository + key for key in keys])}", list(fields))

    def _query(self, condition: str, fields: list[str], **options: int) -> list[dict[str, Any]]:
        with self._client() as client:
            if not client:
                return []
            rows = client.query(self.collection, condition, fields, CALL_S, consistency_level=_CONSISTENCY, **options)
            return list(rows)

    @contextmanager
    def _client(self, create_for: int = 0) -> Iterator[Any]:
        """None if there is no collection, unless given the dimensions to create it with."""
        with self._server.client() as client:
            try:
                if not self._is_loaded:
                    with self._server.writing:
                        self._is_loaded = _load(client, self.collection, create_for)
                yield client if self._is_loaded else None
            except Exception:
                self._is_loaded = False  # It may have been dropped or released.
                raise


def _load(client: Any, name: str, dimensions: int) -> bool:
    """Also finishes a creation that was cut short."""
    from pymilvus import DataType

    if not client.has_collection(name, timeout=CALL_S):
        if not dimensions:
            return False
        schema = client.create_schema()
        schema.add_field("id", DataType.VARCHAR, is_primary=True, max_length=48)
        schema.add_field("repository", DataType.VARCHAR, is_partition_key=True, max_length=16)
        schema.add_field("key", DataType.VARCHAR, max_length=32)
        schema.add_field("kind", DataType.INT8)
        schema.add_field("file", DataType.INT64)
        schema.add_field("day", DataType.INT32)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimensions)  # Milvus Lite has no float16.
        client.create_collection(name, schema=schema, consistency_level=_CONSISTENCY, timeout=CALL_S)
    # Any index will do, so that an operator can replace one with a kind that suits the collection's size.
    for field, kind, options in (("vector", "AUTOINDEX", {"metric_type": "IP"}), ("key", "INVERTED", {})):
        if not client.list_indexes(name, field_name=field, timeout=CALL_S):
            index = client.prepare_index_params(field, index_type=kind, **options)
            client.create_index(name, index, timeout=CALL_S, sync=False)
    client.load_collection(name, timeout=CALL_S)
    return True
