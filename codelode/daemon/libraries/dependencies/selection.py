"""Which of a package's files are worth indexing, judged by their paths, and in what order."""

import posixpath
import re
from enum import IntEnum

from codelode.daemon.parsing.languages import language_of


class Kind(IntEnum):
    """The most useful first."""

    README = 0
    DOCS = 1
    CHANGELOG = 2
    TYPES = 3
    SOURCE = 4
    EXAMPLE = 5
    VENDORED = 6


# A folder named `test` below the top is often a library's help for testing, as `django/test` is.
SKIPPED_FOLDER = re.compile(
    r"^(test|spec|benches|benchmarks?|coverage|fixtures)$"
    r"|(^|/)(\.[^/]*|node_modules|tests|__(tests|mocks|fixtures|snapshots|pycache)__|testdata|[^/]*\.dist-info)$"
)
_SKIPPED_FILE = re.compile(
    r"^(test_.*\.py|conftest\.py|tests\.rs)$|_test\.(go|py)$|\.(test|spec|test-d)\.(d\.)?[cm]?[jt]sx?$|[.-]min\.\w+$"
)
_LEGAL = re.compile(r"licen[sc]e|copying|notice|authors|code.of.conduct|contributing|third.?party", re.IGNORECASE)
_CHANGELOG = re.compile(r"(change(log|s)|history|news|release[_-]?notes|releases)\b", re.IGNORECASE)
_TYPES = re.compile(r"\.(d\.[cm]?ts|pyi|rbs|rbi)$")
_SOURCE = {
    "pypi": re.compile(r"\.pyx?$"),
    "npm": re.compile(r"\.([cm]?[jt]s|[jt]sx|vue|svelte|astro|s?css)$"),
    "gem": re.compile(r"\.(rb|rake|c)$"),
    "cargo": re.compile(r"\.rs$"),
    "go": re.compile(r"\.go$"),
}
_EXAMPLE = re.compile(r"(^|/)_?(examples?|samples?|demos?)/|(^|/)example\w*_test\.go$")
_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]?party|compiled|locales?)/")
_FORMATS = r"_?(?:f?esm?\d*|esnext|es-?modules?|mjs|cjs|commonjs|umd|amd|iife)"
_BUILD_FOLDERS = re.compile(rf"^(?:(?:src|source|dist|lib|build|out|{_FORMATS}|(?:dist|lib)[.-]\w+)/)+")
_BUILD_SUFFIX = re.compile(
    rf"(?:\.(?:{_FORMATS}|esm-\w+|browser|global|modern|development|production|profiling|prod))*"
    r"(\.d)?\.(?:[cm]?[jt]s|[jt]sx)$"
)
_FOR_BROWSERS = re.compile(r"\b(umd|amd|iife)\b|\.(global|esm-browser)\.")
# Marks of a build, from the one least like what its authors wrote.
_BUILD_ORDER = (
    _FOR_BROWSERS,
    re.compile(r"\b(production|profiling|prod)\b"),
    re.compile(r"(?<![a-z])(cjs|cts|commonjs)\b"),
    re.compile(r"^(?!src/|source/)"),
)
_WRITTEN = re.compile(r"(src|source|lib)/.*(?<!\.d)\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"(dist|build|bundles)/.*\.[cm]?js$")
_SIZE_RATIO = 3  # Builds of the same code differ in size by less.
_MIN_BUNDLED_FILES = 10


def kind_of(path: str, ecosystem: str) -> Kind | None:
    """None for a file that is not indexed. The rule for its folders is apart, so that a walk can skip them."""
    name = posixpath.basename(path)
    is_example = _EXAMPLE.search(path)
    if not path.isprintable() or name.startswith("."):
        return None
    # Go keeps the examples of its reference docs in test files.
    if _SKIPPED_FILE.search(name) and not (is_example and name.endswith(".go")):
        return None
    if _TYPES.search(name):
        kind = Kind.TYPES
    elif _SOURCE[ecosystem].search(name):
        kind = Kind.SOURCE
    elif not _is_prose(path) or _LEGAL.match(name):
        return None
    elif _CHANGELOG.match(name):
        kind = Kind.CHANGELOG
    else:
        kind = Kind.README if path.lower().startswith("readme") else Kind.DOCS
    return Kind.VENDORED if _VENDORED.search(path) else Kind.EXAMPLE if is_example else kind


def without_duplicate_builds(sizes: dict[str, int]) -> list[str]:
    """One file for each JavaScript module, and no bundle of sources that are there too."""
    written = [size for path, size in sizes.items() if _WRITTEN.match(path)]
    bundled = sum(written) if len(written) >= _MIN_BUNDLED_FILES else 0
    kept: dict[tuple[str, bool], list[str]] = {}
    for path in sorted(sizes, key=lambda path: ([bool(mark.search(path)) for mark in _BUILD_ORDER], len(path), path)):
        module, is_script = _BUILD_SUFFIX.subn(r"\1", _BUILD_FOLDERS.sub("", path))
        # `index.js` at the top is seldom a build of `lib/index.js`.
        builds = kept.setdefault((module if is_script else f"/{path}", "/" in path), [])
        # A far smaller file of the same name only forwards to this one.
        is_copy = any(sizes[path] <= sizes[other] * _SIZE_RATIO or _FOR_BROWSERS.search(path) for other in builds)
        is_bundle = _BUILT.match(path) and bundled / _SIZE_RATIO < sizes[path] < bundled * _SIZE_RATIO
        if not is_copy and not is_bundle:
            builds.append(path)
    return [path for builds in kept.values() for path in builds]


def _is_prose(path: str) -> bool:
    """Plain text is mostly data, so it counts only by its name or in a folder of docs."""
    name = posixpath.basename(path).lower()
    if name.endswith(".txt") or "." not in name:
        is_named = name.startswith(("readme", "llms")) or _CHANGELOG.match(name)
        return bool(is_named or (name.endswith(".txt") and re.search(r"(^|/)docs?/", path)))
    return name.endswith(".rdoc") or language_of(path, {}).role == "docs"
