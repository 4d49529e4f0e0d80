"""Pages on disk, by library and version.

An edition is a manifest and the folder that it names. The folder is written first and the manifest replaced last, so
a failure at any point leaves the earlier edition whole. Fetched docs are the user's data: a manifest that cannot be
understood is reported and never overwritten.
"""

import datetime
import json
import os
import re
import shutil
import tempfile
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

from xxhash import xxh3_64_hexdigest, xxh3_128

from codelode.contract import paths
from codelode.contract.display import counted
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import read_json_object, refuse_newer, replace_file
from codelode.daemon.libraries.records import Harvest, Page, canonical
from codelode.daemon.workspace.files import stamp_of

FORMAT = 1
INSTALLED = "installed"


@dataclass(frozen=True, slots=True)
class Edition:
    ecosystem: str
    name: str
    version: str
    source: str
    origin: str
    date: str
    folder: str  # Its name; the end of it is a digest of the pages.
    pages: dict[str, list[str]]  # By path, the title and the URL.
    failures: dict[str, str] = field(default_factory=dict)
    limit: str = ""
    order: dict[str, str] = field(default_factory=dict)  # How to fetch it again.

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def shortfall(self) -> str:
        count = f"{len(self.pages):,} of {len(self.pages) + len(self.failures):,} pages" if self.failures else ""
        return "; ".join(filter(None, (count, self.limit)))


class Archive:
    def __init__(self, folder: str) -> None:
        self.folder, self.problems = Path(folder), list[str]()
        self._lock, self._stamp, self._editions = threading.RLock(), "", list[Edition]()

    def editions(self) -> list[Edition]:
        if (stamp := stamp_of(str(self.folder))) != self._stamp:
            editions, problems = list[Edition](), []
            for manifest in sorted(self.folder.glob("*.json")):
                try:
                    editions += filter(None, [_read(manifest)])
                except CodelodeError as error:
                    problems.append(error.message)
            self._stamp, self._editions, self.problems = stamp, editions, problems
        return self._editions

    def pages_dir(self, edition: Edition) -> Path:
        return self.folder / edition.folder / "pages"

    def keep(self, ecosystem: str, harvest: Harvest, order: dict[str, str]) -> tuple[Edition, Edition | None]:
        """The new edition, and the one that it replaces."""
        with self._lock:
            # Docs replace only those from the same place. Projects may have changed their copies of one package.
            variant = _digest(harvest.pages) if harvest.source in (INSTALLED, "text") else ""
            slug = _slug(ecosystem, harvest.name, harvest.version, variant or f"{order['way']} {order['url']}")
            old = _read(manifest := self.folder / f"{slug}.json")
            if old and harvest.source == "readme" != old.source:  # The last resort, when the docs site is down.
                cause = f"of {old.label} only the README could be fetched, so the stored docs are kept"
                raise CodelodeError(Code.FETCH_FAILED, cause, "Try again later, or remove them first.")
            spared = self._spared(old, harvest) if old else []
            pages = [*harvest.pages, *spared]
            edition = Edition(
                *(ecosystem, harvest.name, harvest.version, harvest.source, harvest.origin),
                date=datetime.date.today().isoformat(),
                folder=f"{slug}.{variant or _digest(pages)}",
                pages={page.path: [page.title, page.url] for page in pages},
                failures={url: why for url, why in harvest.failures.items() if all(page.url != url for page in pages)},
                limit=harvest.limit or f"{counted(len(spared), 'page')} could not be renewed" * bool(spared),
                order=order,
            )
            if not self._is_whole(edition):
                self._write(edition, pages, harvest.raw, old)
            replace_file(str(manifest), json.dumps({"format": FORMAT, **asdict(edition)}, indent=1).encode())
            self._stamp = ""
            self._drop_folders(slug, but=edition.folder)
            return edition, old

    def remove(self, edition: Edition) -> None:
        with self._lock:
            slug = edition.folder.rpartition(".")[0]
            (self.folder / f"{slug}.json").unlink(missing_ok=True)
            self._stamp = ""
            self._drop_folders(slug)

    def _is_whole(self, edition: Edition) -> bool:
        folder = self.pages_dir(edition)
        return folder.is_dir() and all(os.path.isfile(f"{folder}/{path}") for path in edition.pages)

    def _spared(self, old: Edition, harvest: Harvest) -> list[Page]:
        """A page that failed this time keeps its earlier text."""
        taken, folder = {page.path.lower() for page in harvest.pages}, self.pages_dir(old)
        return [
            Page(path, (folder / path).read_bytes(), title, url)
            for path, (title, url) in old.pages.items()
            if url in harvest.failures and path.lower() not in taken and (folder / path).is_file()
        ]

    def _write(self, edition: Edition, pages: list[Page], raw: dict[str, bytes], old: Edition | None) -> None:
        for leftover in Path(paths.private_dir(str(self.folder))).glob(".draft-*"):
            shutil.rmtree(leftover)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.folder) as around:
            draft = Path(around, "edition")
            files = {f"pages/{page.path}": page.content for page in pages}
            files |= {_raw_name(url): content for url, content in raw.items()}
            for _, url in edition.pages.values() if old else ():
                if old and url not in raw and (earlier := self.folder / old.folder / _raw_name(url)).is_file():
                    files[_raw_name(url)] = earlier.read_bytes()
            for name, content in files.items():
                if not {"", ".", ".."}.isdisjoint(name.split("/")):
                    raise CodelodeError(Code.BAD_FILE, f"the page {name!r} has an unsafe path", "Use another source.")
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with open(draft / name, "xb") as file:
                    file.write(content)
                    if edition.source != INSTALLED:  # The earlier edition goes once this one is named.
                        file.flush()
                        os.fsync(file.fileno())
            shutil.rmtree(self.folder / edition.folder, ignore_errors=True)
            draft.rename(self.folder / edition.folder)

    def _drop_folders(self, slug: str, but: str = "") -> None:
        for folder in self.folder.glob(f"{slug}.*/"):
            if folder.name != but:
                shutil.rmtree(folder)


def _read(manifest: Path) -> Edition | None:
    if not manifest.exists():
        return None
    content = read_json_object(str(manifest))
    try:
        refuse_newer(str(manifest), content.pop("format"), FORMAT)
        edition = Edition(**content)
        if edition.folder.rpartition(".")[0] != manifest.stem or "/" in edition.folder:
            raise KeyError("folder")
        return edition
    except (KeyError, TypeError, AttributeError) as error:
        raise CodelodeError(Code.BAD_FILE, f"{manifest} is no manifest ({error})", "Correct or delete it.") from None


def _slug(ecosystem: str, name: str, version: str, variant: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", f"{name} {version}".lower()).strip("-")[-60:]
    return f"{readable}-{xxh3_64_hexdigest(repr((ecosystem, canonical(name), version, variant)).encode())}"


def _raw_name(url: str) -> str:
    return f"raw/{re.sub(r'[^A-Za-z0-9.]+', '-', url)[-80:]}-{xxh3_64_hexdigest(url.encode(errors='replace'))}"


def _digest(pages: list[Page]) -> str:
    digest = xxh3_128()
    for page in sorted(pages):
        digest.update(f"{page.path!a} {len(page.content)}\n".encode() + page.content)
    return digest.hexdigest()
