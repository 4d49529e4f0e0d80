"""From the way that a symbol is spelt to its definitions."""

from codelode.contract.display import counted, first_of
from codelode.contract.tools import bad_argument
from codelode.daemon.graph.values import TYPE_KINDS
from codelode.daemon.parsing.links.dialects import DIALECTS
from codelode.daemon.parsing.roles import ROLES
from codelode.daemon.parsing.terms import fold
from codelode.daemon.search.locating import LOCATION, indexed_file, required_file
from codelode.daemon.search.query import name_of
from codelode.daemon.search.retrieval import similar_symbols
from codelode.daemon.store.reader import FileRow, Reader, SymbolRow
from codelode.daemon.store.schema import file_of

MAX_CANDIDATES = 20
Place = tuple[FileRow, SymbolRow | None]  # Without a symbol, the file itself.


def find_symbol(reader: Reader, root: str, spelt: str) -> Place:
    return one_symbol(reader, root, spelt)[0]


def one_symbol(reader: Reader, root: str, spelt: str) -> list[Place]:
    """Its overloads, declarations and parts. Several symbols are an error that lists them."""
    places = candidates(reader, root, spelt)
    symbols: dict[object, list[Place]] = {}
    for file, symbol in places:
        dialect = DIALECTS.get(file.language)
        is_spread = symbol and dialect and dialect.family == "ruby" and symbol.kind in ("class", "module")
        is_secondary = symbol and symbol.kind == "declaration" and dialect and dialect.family == "c"
        if not is_secondary or all(other and other.kind == "declaration" for _, other in places):
            symbols.setdefault((is_spread or file.id, symbol and symbol.name), []).append((file, symbol))
    if len(symbols) > 1:
        firsts = [group[0] for group in symbols.values()]
        listed = first_of([f"{file.path}:{s.line} {s.name}" for file, s in firsts if s], MAX_CANDIDATES)
        cause = f"{spelt[:200]!r} is ambiguous; {counted(len(firsts), 'candidate')}: {listed}"
        raise bad_argument(cause, "Give one as PATH:LINE or with its class.")
    return next(iter(symbols.values()))


def candidates(reader: Reader, root: str, spelt: str) -> list[Place]:
    """The most likely first."""
    spelt = spelt.strip().removesuffix("()")
    path, _, name = spelt.rpartition(":")
    if file := indexed_file(reader, root, spelt):
        return [(file, None)]
    if place := LOCATION.fullmatch(spelt):
        file = required_file(reader, root, place["path"])
        if not 1 <= (line := int(place["first"])) <= file.lines:
            raise bad_argument(f"{file.path} has no line {line}", "Ask for a line within it.")
        return [(file, innermost(reader.symbols_of(file.id), line))]
    if file := indexed_file(reader, root, path):
        return _named(reader, name, [file.id])
    if "/" in spelt:
        required_file(reader, root, path or spelt)
    return _named(reader, spelt, None)


def innermost(symbols: list[SymbolRow], line: int) -> SymbolRow | None:
    around = [symbol for symbol in symbols if symbol.start_line <= line <= symbol.end_line]
    named_here = [symbol for symbol in around if symbol.line == line]
    return named_here[0] if named_here else min(around, key=lambda s: s.end_line - s.start_line, default=None)


def _named(reader: Reader, spelt: str, within: list[int] | None) -> list[Place]:
    pieces = name_of(spelt.replace("#", ".") if "#" in spelt[1:] and ".#" not in spelt else spelt).pieces
    symbols = reader.symbols_named({pieces[-1], fold(spelt), fold(spelt.rpartition(".")[2])}, within)
    files = reader.files({file_of(symbol.chunk_id) for symbol in symbols})
    found = [(files[file_of(symbol.chunk_id)], symbol) for symbol in symbols]

    def fits(file: FileRow, symbol: SymbolRow) -> bool:
        around = (*fold(file.path).replace(".", "/").split("/"), *fold(symbol.name).split(".")[:-1])
        return all(piece in around for piece in pieces[:-1]) or fold(spelt) in (symbol.folded, fold(symbol.name))

    found = [place for place in found if fits(*place)]
    types = {symbol.name for _, symbol in found if symbol.kind in TYPE_KINDS}
    for is_preferred in (
        lambda file, symbol: file.language in DIALECTS,
        lambda file, symbol: spelt.endswith(symbol.name.rpartition(".")[2]),
        lambda file, symbol: len(pieces) > 1 and f".{fold(symbol.name)}".endswith(f".{'.'.join(pieces[-2:])}"),
        lambda file, symbol: (within or len(pieces) > 1) and f".{spelt}".endswith(f".{symbol.name}"),
        # A type goes before its constructors and its `impl` blocks.
        lambda file, symbol: symbol.kind != "implementation" and symbol.name.rpartition(".")[0] not in types,
    ):
        found = [place for place in found if is_preferred(*place)] or found  # type: ignore[no-untyped-call]
    if not found:
        near = list(dict.fromkeys(symbol.name for symbol in (*symbols, *similar_symbols(reader, pieces[-1], within))))
        hint = f"Nearest: {', '.join(near[:5])}." if near else "Find it with `search`."
        raise bad_argument(f"there is no symbol or indexed file {spelt[:200]!r}", hint)
    found.sort(key=lambda p: (p[1].kind == "declaration", ROLES.index(p[0].role), p[0].path, p[1].line))
    return [*found]
