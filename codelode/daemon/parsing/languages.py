"""The language table. A row with a grammar gets syntax chunks, and symbols from its files in `queries/`.

docs/languages.md lists the captures that a query may use.
"""

import importlib.util
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

_ALWAYS, _NEVER = "", "(?!)"


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    patterns: str  # Extensions and whole file names, in lower case.
    grammar: str = ""  # module:function, without the tree_sitter_ prefix. The function defaults to `language`.
    queries: str = ""  # Names in queries/, without .scm.
    reader: str = "syntax"  # What finds the outline: a key of the table in file.py.
    # Both are searched for in a definition's text up to the end of its name. `private` wins.
    exported: str = r"\b(export|pub|public|open)\s"
    private: str = r"\b(private|fileprivate|protected|internal)[\s\[]"
    open_kinds: str = "interface trait"  # Their members are exported with them.
    qualified_kind: str = "method"  # What a function is when written as `Owner.name`.
    has_clauses: bool = False  # Consecutive definitions of one name are one function.
    query_depth: int = 80  # No pattern starts deeper in the syntax tree.
    unparsable: str = ""  # Text in which this is found would crash the grammar, and is cut into windows.
    role: str = "source"  # Or docs, or data.
    size_factor: int = 1  # Multiplies the limit on file size, for formats that are mostly not text to index.


_JAVASCRIPT = Language(
    "javascript",
    ".js .jsx .mjs .cjs",
    "javascript",
    "ecmascript javascript",
    exported=r"\bexport\s|\bexports\b",
    private=r"\b(private|protected)\s|#\w+$",
    open_kinds="class interface",
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="typescript",
    patterns=".ts .mts .cts",
    grammar="typescript:language_typescript",
    queries="ecmascript typescript",
)
_ROWS = (
    Language("python", ".py .pyi .pyw", "python", "python", exported=_ALWAYS, private=r"_(?<!\w_)\w*$"),
    _JAVASCRIPT,
    _TYPESCRIPT,
    replace(_TYPESCRIPT, name="tsx", patterns=".tsx", grammar="typescript:language_tsx"),
    Language("go", ".go", "go", "go", exported=r"\b[A-Z]\w*$", private=r"\b[a-z_]\w*$"),
    Language("ruby", ".rb .rake .gemspec .ru gemfile rakefile", "ruby", "ruby", exported=_ALWAYS),
    Language(
        "bash",
        ".sh .bash .bats .zsh",
        "bash",
        "bash",
        exported=_ALWAYS,
        private=r"(^|\s)_\S*$",
        qualified_kind="function",
    ),
    Language("c", ".c", "c", "c_family c", exported=_ALWAYS, private=r"\bstatic\s"),
    Language(
        "cpp",
        ".h .cc .cpp .cxx .hh .hpp .hxx",
        "cpp",
        "c_family cpp",
        exported=_ALWAYS,
        private=_NEVER,
    ),
    Language("csharp", ".cs", "c_sharp", "csharp"),
    Language(
        "elixir",
        ".ex .exs",
        "elixir",
        "elixir",
        exported=r"\bdef[a-z]*\b",
        private=r"\bdef(macro|guard|n)?p\b",
        has_clauses=True,
    ),
    Language("haskell", ".hs", "haskell", "haskell", exported=_ALWAYS, private=_NEVER, has_clauses=True),
    Language("java", ".java", "java", "java"),
    Language("kotlin", ".kt .kts", "kotlin", "kotlin", exported=_ALWAYS),
    Language("lua", ".lua", "lua", "lua", exported=_ALWAYS, private=r"\blocal\s", qualified_kind="function"),
    Language("php", ".php", "php:language_php", "php", exported=_ALWAYS),
    Language("rust", ".rs", "rust", "rust"),
    Language("scala", ".scala .sc", "scala", "scala", exported=_ALWAYS),
    Language("swift", ".swift", "swift", "swift", open_kinds="interface implementation"),
    Language("zig", ".zig", "zig", "zig"),
    Language("erb", ".erb", reader="erb"),
    Language("vue", ".vue", reader="component"),
    Language("svelte", ".svelte", reader="component"),
    Language("astro", ".astro", reader="component"),
    Language("notebook", ".ipynb", reader="notebook", size_factor=30),
    Language("css", ".css .scss .less"),
    Language("html", ".html .htm"),
    Language("sql", ".sql"),
    Language("markdown", ".md .markdown .mdx", reader="markdown", role="docs"),
    Language("rst", ".rst", reader="rst", role="docs"),
    Language("prose", ".txt .adoc readme license changelog authors notice", reader="rst", role="docs"),
    Language("json", ".json", "json", "json", query_depth=0, role="data"),
    Language("toml", ".toml", "toml", "toml", query_depth=2, role="data"),
    # The YAML scanner overruns its buffer at about 250 levels of indentation, and a column can open two.
    Language(
        "yaml", ".yaml .yml", "yaml", "yaml", query_depth=10, unparsable=r"(?m)^(?:[ \t]|[-?:][ \t]){120}", role="data"
    ),
    Language("xml", ".xml .svg .plist", role="data"),
    Language("data", ".csv .tsv .jsonl .lock .sum .map .po .pot .log .snap", role="data"),
    Language("text", ""),
)
LANGUAGES = {language.name: language for language in _ROWS}
_BY_PATTERN = {pattern: language for language in _ROWS for pattern in language.patterns.split()}


def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def language_of(path: str, extra_extensions: Mapping[str, str]) -> Language:
    extension = extension_of(path)
    if extension in extra_extensions and (language := language_named(extra_extensions[extension])):
        return language
    return _BY_PATTERN.get(posixpath.basename(path).lower()) or _BY_PATTERN.get(extension, LANGUAGES["text"])


def language_named(name: str) -> Language | None:
    """By its name or by one of its extensions: `python`, `py`, `.py`. Failing that, an installed grammar's name."""
    name = name.strip().lower()
    name = {"c++": "cpp", "c#": "csharp", "golang": "go", "shell": "bash"}.get(name, name)
    return LANGUAGES.get(name) or _BY_PATTERN.get(f".{name.removeprefix('.')}") or _installed(name.replace("-", "_"))


def _installed(name: str) -> Language | None:
    if re.fullmatch(r"\w+", name) and importlib.util.find_spec(f"tree_sitter_{name}"):
        return Language(name, "", name)
    return None
