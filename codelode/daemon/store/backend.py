"""What finds the vectors near a query. The index's own table holds every vector, whichever back end is in use."""

from collections.abc import Collection
from typing import Any, Protocol

from numpy.typing import NDArray
from sqlalchemy import bindparam, select

from codelode.daemon.store import schema as t
from codelode.daemon.store.batch import Batch, fact
from codelode.daemon.store.connection import Connection
from codelode.daemon.store.database import Database
from codelode.daemon.store.shortlist import Shortlists

_SIGNS_AFTER = select(t.signs).where(t.signs.c.id > bindparam("last")).order_by(t.signs.c.id).limit(20_000)


class Backend(Protocol):
    def nearest(self, vector: NDArray[Any], within: Collection[int] | None, limit: int, *, cards: bool) -> list[int]:
        """About `limit` ids from these files, in no order, for the caller to rescore."""

    def follow(self, batch: Batch) -> None:
        """Called on the writer thread after each commit, so it must not wait."""

    def rest(self) -> None:
        """Give back the memory that only makes searches faster."""


class LocalBackend:
    """Loads the sign bits at the first search."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shortlists: Shortlists | None = None  # Filled and changed on the writer thread only.

    def nearest(self, vector: NDArray[Any], within: Collection[int] | None, limit: int, *, cards: bool) -> list[int]:
        return (self._shortlists or self._database.write(self._load)).nearest(vector, within, limit, cards=cards)

    def follow(self, batch: Batch) -> None:
        if batch.new_centre and self._shortlists:  # The batch then holds every sign.
            recentred = Shortlists(batch.new_centre)
            recentred.add(batch.rows[t.signs])
            self._shortlists = recentred
        elif shortlists := self._shortlists:
            shortlists.remove(batch.deleted[t.signs])
            shortlists.add(batch.rows[t.signs])

    def rest(self) -> None:
        self._shortlists = None

    def _load(self, connection: Connection) -> Shortlists:
        if not (shortlists := self._shortlists):
            shortlists, last = Shortlists(fact(connection, "centre")), t.BEFORE_ALL
            while page := connection.run(_SIGNS_AFTER, last=last):
                shortlists.add(page)
                last = page[-1][0]
            self._shortlists = shortlists
        return shortlists
