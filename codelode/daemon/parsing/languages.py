"""The language table. A row with a grammar gets syntax chunks, and symbols from its files in `queries/`.

A query marks a definition as `@definition.KIND` with its `@name`, and with a `@scope` if its owner does not enclose
it. `@comment` and `@decorator` mark what belongs to the definition that follows.
"""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    patterns: str  # Extensions and whole file names, in lower case.
    grammar: str = ""  # module:function
    queries: str = ""  # Names in queries/, without .scm.
    exported: str = r"\b(export|pub|public)\b"  # Found in a definition's line up to the end of its name.
    role: str = "source"  # Or docs, or data.
    size_factor: int = 1  # Multiplies the limit on file size, for formats that are mostly not text to index.


_ROWS = (
    Language("python", ".py .pyi .pyw", "tree_sitter_python:language", "python", exported=r"(^|\s)[^\W_]\w*$"),
    Language("javascript", ".js .jsx .mjs .cjs", "tree_sitter_javascript:language", "ecmascript javascript"),
    Language("typescript", ".ts .mts .cts", "tree_sitter_typescript:language_typescript", "ecmascript typescript"),
    Language("tsx", ".tsx", "tree_sitter_typescript:language_tsx", "ecmascript typescript"),
    Language("go", ".go", "tree_sitter_go:language", "go", exported=r"\b[A-Z]\w*$"),
    Language("ruby", ".rb .rake .gemspec .ru gemfile rakefile", "tree_sitter_ruby:language", "ruby"),
    Language("markdown", ".md .markdown .mdx", "tree_sitter_markdown:language", "markdown", role="docs"),
    Language("bash", ".sh .bash .bats .zsh"),
    Language("c", ".c"),
    Language("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx"),
    Language("csharp", ".cs"),
    Language("css", ".css .scss .less"),
    Language("elixir", ".ex .exs"),
    Language("haskell", ".hs"),
    Language("html", ".html .htm"),
    Language("java", ".java"),
    Language("kotlin", ".kt .kts"),
    Language("lua", ".lua"),
    Language("php", ".php"),
    Language("rust", ".rs"),
    Language("scala", ".scala"),
    Language("sql", ".sql"),
    Language("swift", ".swift"),
    Language("zig", ".zig"),
    Language("rst", ".rst", role="docs"),
    Language("prose", ".txt .adoc readme license changelog authors notice", role="docs"),
    Language("json", ".json", role="data"),
    Language("toml", ".toml", role="data"),
    Language("yaml", ".yaml .yml", role="data"),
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
    if extension in extra_extensions:
        return LANGUAGES[extra_extensions[extension]]
    return _BY_PATTERN.get(posixpath.basename(path).lower()) or _BY_PATTERN.get(extension, LANGUAGES["text"])


def language_named(name: str) -> Language | None:
    """By its name or by one of its extensions: `python`, `py`, `.py`."""
    name = name.strip().lower()
    name = {"c++": "cpp", "c#": "csharp", "golang": "go", "shell": "bash"}.get(name, name)
    return LANGUAGES.get(name) or _BY_PATTERN.get(f".{name.removeprefix('.')}")
