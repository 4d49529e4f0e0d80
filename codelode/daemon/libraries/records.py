"""What the parts of this package hand to each other."""

import re
from typing import NamedTuple

ECOSYSTEMS = ("pypi", "npm", "gem", "cargo", "go")
RUNTIME, DEVELOPMENT, TRANSITIVE = "runtime", "development", "transitive"


class Dependency(NamedTuple):
    ecosystem: str
    name: str
    version: str  # Exact, or empty if nothing pins it.
    scope: str
    found_in: str  # The file that gives the version, from the project's root.


class Installed(NamedTuple):
    """A package on this machine."""

    ecosystem: str
    name: str
    version: str
    location: str
    stamp: str  # Changes when it is installed again.


class Page(NamedTuple):
    path: str  # Relative, with `/`. Its extension says how it is parsed.
    content: bytes  # What is indexed and read: Markdown for a page of HTML.
    title: str = ""
    url: str = ""


class Harvest(NamedTuple):
    """The docs of one version of a library."""

    name: str
    version: str  # That of the docs themselves, or empty if they do not say.
    source: str  # Such as llms-full.txt, llms.txt, site, readme, registry, folder, text or installed.
    origin: str  # The URL or folder.
    pages: list[Page]
    raw: dict[str, bytes]  # By URL, each download whole, where it differs from a page's content.
    failures: dict[str, str]  # By URL, why a page is missing.
    limit: str = ""  # The limit that cut it short, in words.


class Order(NamedTuple):
    """What to fetch."""

    way: str  # discover, url or registry.
    name: str
    version: str = ""  # The one wanted, or empty for the latest.
    ecosystem: str = ""
    url: str = ""


def canonical(name: str) -> str:
    """Names that differ only in case, or in `-`, `_` and `.`, are one name."""
    return re.sub(r"[-_.]+", "-", name.strip().lower())
