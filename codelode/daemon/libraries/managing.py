"""The actions of the `libraries` tool. Fetches go on behind a call that stops waiting for them."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from codelode.contract.display import counted
from codelode.contract.errors import Code, CodelodeError, explained
from codelode.contract.settings import Settings
from codelode.contract.tools import bad_argument
from codelode.daemon.libraries.archive import Edition
from codelode.daemon.libraries.choosing import Chooser, split_name
from codelode.daemon.libraries.errand import run_errand
from codelode.daemon.libraries.library import Library
from codelode.daemon.libraries.local import from_folder, from_text
from codelode.daemon.libraries.records import RUNTIME, TRANSITIVE, Harvest, Order
from codelode.daemon.libraries.versions import covers

FETCHES_AT_ONCE, AGENT_PATIENCE_S, MAX_NAME_CHARS, MAX_FAILURES_KEPT = 3, 25, 200, 100
LISTED = "indexed files"  # The way in which an agent adds a folder: what the project ignores stays hidden from it.
Reply = tuple[dict[str, Any], list[str]]


@dataclass(slots=True)
class _Fetch:
    outcome: "Future[dict[str, Any]]"
    done: int = 0
    known: int = 0


class Manager:
    """One for the daemon, so that one order is never fetched twice at a time."""

    def __init__(self, library: Library, settings: Settings) -> None:
        self.library, self.settings = library, settings
        self._threads, self._lock = ThreadPoolExecutor(FETCHES_AT_ONCE, "fetch"), threading.Lock()
        self.fetches: dict[Order, _Fetch] = {}  # Those that are running, and those that failed last time.

    def start(self, order: Order, text: str, only: set[str] | None) -> "Future[dict[str, Any]]":
        with self._lock:
            if order not in self.fetches or self.fetches[order].outcome.done() or text:
                for old in [o for o, fetch in self.fetches.items() if fetch.outcome.done()][:-MAX_FAILURES_KEPT]:
                    del self.fetches[old]
                self.fetches[order] = _Fetch(self._threads.submit(self._add, order, text, only))
            return self.fetches[order].outcome

    def _add(self, order: Order, text: str, only: set[str] | None) -> dict[str, Any]:
        def report(done: int, known: int) -> None:
            with self._lock:
                if fetch := self.fetches.get(order):
                    fetch.done, fetch.known = done, known

        harvest: Harvest
        if order.way == "text":
            harvest = from_text(order.name, order.version, text)
        elif order.way in ("folder", LISTED):
            harvest = from_folder(order.name, order.version, order.url, only if order.way == LISTED else None)
        else:
            harvest = run_errand(order, self.settings, report)
        edition, is_changed = self.library.keep(order.ecosystem, harvest, order._asdict())
        self.library.index_of(edition).built.wait()
        with self._lock:
            self.fetches.pop(order, None)
        mismatch = order.version if order.version and not covers(edition.version, order.version) else None
        return describe(self.library, edition) | {
            "outcome": "stored" if is_changed else "unchanged",
            "wanted": mismatch,
        }


class Actions:
    def __init__(self, manager: Manager, root: str, is_user: bool, indexed: Callable[[], list[str]]) -> None:
        """`is_user` for the command line, which may name any folder and waits for as long as it takes."""
        self.manager, self.library, self.root, self.is_user = manager, manager.library, root, is_user
        self.indexed = indexed
        self.chooser = Chooser(root, self.library.stored.editions())

    def run(self, action: str, library: str | None, version: str | None, source: str | None, text: str | None) -> Reply:
        if (source or text) and action != "add":
            raise bad_argument("`source` and `text` belong to the action add", "Leave them out.")
        if not (library and library.strip()) and action in ("add", "remove", "catalog"):
            raise bad_argument(f"`{action}` needs `library`", "Give its name.")
        ecosystem, name, spelt_version = split_name(library or "")
        version = (version or spelt_version).strip()
        if len(name + version) > MAX_NAME_CHARS or not (name + version).isprintable():
            raise bad_argument(f"a library's name and version are one line of at most {MAX_NAME_CHARS} characters", "")
        actions: dict[str, Callable[[], Reply]] = {
            "list": partial(self._list, ecosystem, name),
            "dependencies": partial(self._dependencies, ecosystem, name),
            "catalog": partial(self._catalog, library or ""),
            "add": lambda: self._fetched([self._order(ecosystem, name, version, source, text)], text or ""),
            "add-all": self._add_all,
            "update": partial(self._update, ecosystem, name, version),
            "remove": partial(self._remove, ecosystem, name, version),
        }
        return actions[action]()

    def _list(self, ecosystem: str, name: str) -> Reply:
        editions = self.chooser.editions(ecosystem, name) if name else self.chooser.stored
        rows, fetching = [describe(self.library, edition) for edition in editions], []
        for order, fetch in list(self.manager.fetches.items()):
            error = fetch.outcome.exception() if fetch.outcome.done() else None
            problem = explained(error).message if isinstance(error, Exception) else None
            fetching.append({"library": order.name, "done": fetch.done, "known": fetch.known, "error": problem})
        lines = [*map(_line, rows), *self.library.stored.problems]
        lines += [
            f"{f['library']}: "
            + (f"failed: {f['error']}" if f["error"] else f"fetching, {f['done']} of {f['known']} pages")
            for f in fetching
        ]
        data = {"libraries": rows, "fetching": fetching, "problems": self.library.stored.problems}
        return data, lines or ["no docs are stored; installed packages can be searched without"]

    def _dependencies(self, ecosystem: str, name: str) -> Reply:
        found = self.chooser.pins(ecosystem, name) if name else self.chooser.dependencies
        shown = [dependency for dependency in found if name or dependency.scope != TRANSITIVE]
        rows, lines = [], []
        for dependency in shown:
            docs = [edition.version for edition in self.chooser.editions(dependency.ecosystem, dependency.name)]
            rows.append(dependency._asdict() | {"docs": docs})
            stored = f"; docs {', '.join(version or 'unversioned' for version in docs)}" * bool(docs)
            lines.append(
                "{0}:{1} {version} ({3}{stored})".format(
                    *dependency, version=dependency.version or "unpinned", stored=stored
                )
            )
        hidden = len(found) - len(shown)
        lines += [f"and {hidden:,} transitive"] * bool(hidden) + self.chooser.problems
        data = {"dependencies": rows, "transitive": hidden, "problems": self.chooser.problems}
        return data, lines or ["no dependencies were found"]

    def _catalog(self, query: str) -> Reply:
        found = run_errand(query, self.manager.settings, lambda done, known: None)
        lines = [f"{e['name']} {', '.join(e['versions'][:8])}: {str(e['description'] or '')[:120]}" for e in found]
        return {"libraries": found}, lines or ["the registry has no such library"]

    def _order(self, ecosystem: str, name: str, version: str, source: str | None, text: str | None) -> Order:
        pin = next(iter(self.chooser.pins(ecosystem, name)), None)
        ecosystem = pin.ecosystem if pin else ecosystem
        if source and text:
            raise bad_argument("`source` and `text` exclude each other", "Give one.")
        if text and not text.strip():
            raise bad_argument("`text` is blank", "Give the docs as Markdown.")
        if text:
            return Order("text", name, version, ecosystem)
        if source in (None, "registry"):
            way = "discover" if ecosystem and not source else "registry"
            return Order(way, pin.name if pin else name, version or (pin.version if pin else ""), ecosystem)
        assert source
        if "://" in source:
            return Order("url", name, version, ecosystem, source.strip())
        return self._permitted(Order("folder", name, version, ecosystem, os.path.join(self.root, source)))

    def _permitted(self, order: Order) -> Order:
        if order.way not in ("folder", LISTED):
            return order
        place = os.path.realpath(order.url.replace("\0", ""))
        if not (self.is_user or f"{place}/".startswith(f"{self.root}/")):
            cause = f"{order.url[:200]} is outside the project"
            raise bad_argument(cause, "The user can add it with `codelode libraries add NAME --source FOLDER`.")
        return order._replace(url=place, way=order.way if self.is_user else LISTED)

    def _add_all(self) -> Reply:
        wanted = (d for d in self.chooser.dependencies if d.scope == RUNTIME)
        orders = list(dict.fromkeys(Order("discover", d.name, d.version, d.ecosystem) for d in wanted))
        if not orders:
            cause = "; ".join(["no runtime dependencies were found", *self.chooser.problems])
            raise bad_argument(cause, "Add libraries one by one.")
        missing = [order for order in orders if not self._is_stored(order)]
        data, lines = self._fetched(missing)
        return data, lines + [f"{len(orders) - len(missing)} stored already; `update` fetches them again"] * (
            missing != orders
        )

    def _is_stored(self, order: Order) -> bool:
        editions = (e for e in self.chooser.editions(order.ecosystem, order.name) if not e.failures)
        return any(covers(e.version, order.version) or e.order.get("version") == order.version for e in editions)

    def _update(self, ecosystem: str, name: str, version: str) -> Reply:
        editions = self._stored(ecosystem, name, version) if name else self.chooser.stored
        orders = dict.fromkeys(Order(**edition.order) for edition in editions if edition.source != "text")
        allowed = [order for order in orders if self._may_repeat(order)]
        left = sorted({order.name for order in orders if order not in allowed})
        note = f"not updated from here, since it reads a folder: {', '.join(left)}"
        if not allowed:
            cause = note if left else "there are no stored docs that can be fetched again"
            raise bad_argument(cause, "The user can run `codelode libraries update` where it was added.")
        data, lines = self._fetched([self._permitted(order) for order in allowed])
        return data | {"not_updated": left}, lines + [note] * bool(left)

    def _may_repeat(self, order: Order) -> bool:
        if order.way == LISTED:
            return f"{order.url}/".startswith(f"{self.root}/")
        return self.is_user or order.way != "folder"

    def _remove(self, ecosystem: str, name: str, version: str) -> Reply:
        editions = self._stored(ecosystem, name, version)
        if len({(edition.ecosystem, edition.version) for edition in editions}) > 1 and version != "all":
            versions = ", ".join(
                f"{edition.ecosystem} {edition.version or 'unversioned'}".strip() for edition in editions
            )
            raise bad_argument(f"{name} has several editions: {versions}", "Give `version`, or `all` as the version.")
        for edition in editions:
            self.library.remove(edition)
        labels = [edition.label for edition in editions]
        return {"removed": labels}, [f"removed {e.label}, from {e.source} {e.origin}".strip() for e in editions]

    def _stored(self, ecosystem: str, name: str, version: str) -> list[Edition]:
        editions = [
            e for e in self.chooser.editions(ecosystem, name) if version in ("", "all", e.version or "unversioned")
        ]
        if not editions:
            cause = f"no docs of {f'{name} {version}'.strip()} are stored"
            raise CodelodeError(Code.NOT_INSTALLED, cause, "`codelode libraries list` shows those that are.")
        return editions

    def _fetched(self, orders: list[Order], text: str = "") -> Reply:
        only = {f"{self.root}/{path}" for path in self.indexed()} if any(o.way == LISTED for o in orders) else None
        outcomes = [self.manager.start(order, text, only) for order in orders]
        wait(outcomes, None if self.is_user else AGENT_PATIENCE_S)
        rows, lines = [], []
        for order, outcome in zip(orders, outcomes, strict=True):
            if not outcome.done():
                rows.append({"library": order.name, "outcome": "pending"})
                lines.append(f"{order.name}: still pending; `list` shows the progress")
            elif isinstance(error := outcome.exception(), Exception):
                if len(orders) == 1:
                    raise error
                rows.append({"library": order.name, "outcome": "failed", "error": explained(error).message})
                lines.append(f"{order.name}: failed: {explained(error).message}")
            else:
                rows.append(row := outcome.result())
                lines.append(
                    f"{row['outcome']} {_line(row)}" + f"; docs of {row['wanted']} were not found" * bool(row["wanted"])
                )
                lines += [f"  {url}: {why}" for url, why in list(row["failures"].items())[:5]]
        counts = Counter(row["outcome"] for row in rows)
        if rows and counts["failed"] == len(rows):
            raise CodelodeError(Code.FETCH_FAILED, "; ".join(lines[:5]), "What was stored before is kept.")
        summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        return {"libraries": rows}, lines + [summary] * (len(rows) > 1)


def describe(library: Library, edition: Edition) -> dict[str, Any]:
    index = library.index_of(edition)
    is_adopted = index.is_adopted()
    with index.index.reading() as reader:
        totals = reader.totals
    if is_filling := totals.waiting or not is_adopted:
        index.embed([])
    state = "indexing" if not index.built.is_set() else "embedding" if is_filling else "ready"
    return {
        "library": edition.name,
        **{key: getattr(edition, key) for key in ("version", "ecosystem", "source", "origin", "date", "failures")},
        "pages": len(edition.pages),
        "chunks": totals.chunks,
        "state": state,
        "partial": edition.shortfall or None,
    }


def _line(row: dict[str, Any]) -> str:
    size = f"{counted(row['pages'], 'page')}, {counted(row['chunks'], 'chunk')}"
    state = f", {row['state']}" * (row["state"] != "ready") + f"; partial: {row['partial']}" * bool(row["partial"])
    source = f"{row['source']} {row['origin']}".strip()
    return f"{row['library']} {row['version'] or 'unversioned'}: {size} from {source}, {row['date']}{state}"
