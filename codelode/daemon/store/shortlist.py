"""The sign bits of a project's vectors, in memory: 56 bytes a chunk, and a scan of a million takes milliseconds."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.store.schema import FILE_SHIFT

Signs = Sequence[tuple[int, bytes]]


def sign_bits(vectors: NDArray[Any], centre: bytes) -> NDArray[np.uint8]:
    """Padded to whole 64-bit words. A model's vectors all lean one way, and signs about their mean say far more."""
    bits = np.packbits(vectors > np.frombuffer(centre, np.float16), axis=-1)
    padded = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 8) * 8), np.uint8)
    padded[..., : bits.shape[-1]] = bits
    return padded


class Shortlists:
    """One for chunks and one for cards, since a card is less like a query than its best chunk is."""

    def __init__(self, centre: bytes) -> None:
        self._centre, self._chunks, self._cards = centre, _Shortlist(), _Shortlist()

    def add(self, signs: Signs) -> None:
        self._chunks.add([row for row in signs if row[0] > 0])
        self._cards.add([row for row in signs if row[0] < 0])

    def remove(self, ids: Sequence[int]) -> None:
        if ids:
            self._chunks.remove(ids)
            self._cards.remove(ids)

    def nearest(self, vector: NDArray[Any], within: Collection[int] | None, limit: int, *, cards: bool) -> list[int]:
        """By Hamming distance, in no order. Ties with the last are taken too, so that the order of arrival is moot."""
        shortlist = self._cards if cards else self._chunks
        if not (self._centre and shortlist):  # Without vectors, the centre may be an earlier model's.
            return []
        return shortlist.nearest(sign_bits(vector, self._centre).view(np.uint64), within, limit)


class _Shortlist:
    def __init__(self) -> None:
        self._ids = np.empty(0, np.int64)
        self._words = np.empty((0, 0), np.uint64)  # A column for each id.
        self._size, self._lock = 0, threading.Lock()

    def __len__(self) -> int:
        return self._size

    def add(self, signs: Signs) -> None:
        if not signs:
            return
        ids, bits = zip(*signs, strict=True)
        words = np.frombuffer(b"".join(bits), np.uint64).reshape(len(ids), -1).T
        with self._lock:
            start, end = self._size, self._size + len(ids)
            if end > len(self._ids):
                room = ((0, len(words) - len(self._words)), (0, end + end // 4 - len(self._ids)))
                self._ids, self._words = np.pad(self._ids, room[1]), np.pad(self._words, room)
            self._ids[start:end], self._words[:, start:end], self._size = ids, words, end

    def remove(self, ids: Sequence[int]) -> None:
        with self._lock:
            gone = np.isin(self._ids[: self._size], ids)
            self._size -= int(gone.sum())
            holes, fillers = np.flatnonzero(gone[: self._size]), self._size + np.flatnonzero(~gone[self._size :])
            self._ids[holes], self._words[:, holes] = self._ids[fillers], self._words[:, fillers]

    def nearest(self, query: NDArray[np.uint64], within: Collection[int] | None, limit: int) -> list[int]:
        with self._lock:
            ids, distances = self._ids[: self._size], np.zeros(self._size, np.uint16)
            for words, word in zip(self._words, query, strict=False):
                distances += np.bitwise_count(words[: self._size] ^ word)
            if within is not None:
                allowed = np.isin(np.abs(ids) >> FILE_SHIFT, list(within))
                ids, distances = ids[allowed], distances[allowed]
            if len(ids) > limit:
                last = np.partition(distances, limit - 1)[limit - 1]
                ids = np.concatenate([ids[distances < last], np.sort(ids[distances == last])[:limit]])
            return list(ids.tolist())
