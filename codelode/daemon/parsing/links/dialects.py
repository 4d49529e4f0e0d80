"""What the graph must know of a language besides its queries. A language without a row is linked by spelling alone."""

from dataclasses import dataclass, field, replace

from codelode.daemon.parsing.languages import LANGUAGES

MANIFESTS = frozenset({"package.json", "go.mod", "Cargo.toml"})  # They say what an import's spelling means.


@dataclass(frozen=True, slots=True)
class Dialect:
    family: str  # Code can only call code of its own family.
    queries: str = ""
    has_block_scope: bool = True
    has_implicit_self: bool = False  # A bare name may be a member of the enclosing type.
    has_namespaces: bool = False  # A name may be defined in any file, without an import.
    has_extensions: bool = False  # Members of a type may be defined apart from it.
    has_open_types: bool = False  # Types of one full name are one type.
    constructor: str = ""  # If not the type's name.
    words: dict[str, str] = field(default_factory=dict)  # Names that are the shape `self`, `own_type` or `super`.
    wrappers: str = ""  # Generic types that behave as their argument.
    containers: str = ""  # Generic types that hold their first argument.
    maps: str = ""  # Those that hold their last.


_SCRIPT = Dialect(
    "script",
    "ecmascript javascript jsx",
    constructor="constructor",
    words={"this": "self", "super": "super"},
    wrappers="Promise PromiseLike Awaited Readonly Partial Required NonNullable Omit Pick",
    containers="Array ReadonlyArray Set Iterable AsyncIterable",
    maps="Record Map",
)
_C = Dialect("c", "c_family", has_namespaces=True)
_DIALECTS = {
    "python": Dialect(
        "python",
        "python",
        has_block_scope=False,
        constructor="__init__",
        words={"self": "self", "Self": "self", "cls": "own_type"},
        wrappers="Optional Union Annotated ClassVar Final Awaitable",
        containers="list List set Set frozenset tuple Tuple deque Sequence Iterable Iterator Collection Generator "
        "AsyncIterable AsyncIterator AsyncGenerator ContextManager",
        maps="dict Dict defaultdict OrderedDict Mapping MutableMapping",
    ),
    "javascript": _SCRIPT,
    "typescript": replace(_SCRIPT, queries="ecmascript typescript"),
    "tsx": replace(_SCRIPT, queries="ecmascript typescript jsx"),
    "go": Dialect("go", "go", has_extensions=True),
    "java": Dialect(
        "jvm",
        "java",
        has_implicit_self=True,
        has_namespaces=True,
        words={"this": "self", "super": "super"},
        containers="List ArrayList LinkedList Set HashSet Collection Iterable Iterator Optional Queue Deque Supplier",
        maps="Map HashMap",
    ),
    "c": _C,
    "cpp": replace(
        _C,
        queries="c_family cpp",
        has_implicit_self=True,
        has_extensions=True,
        words={"this": "self"},
        wrappers="unique_ptr shared_ptr optional make_unique make_shared",
        containers="vector array list deque set span",
        maps="map unordered_map",
    ),
    "csharp": Dialect(
        "dotnet",
        "csharp",
        has_implicit_self=True,
        has_namespaces=True,
        has_extensions=True,
        has_open_types=True,
        words={"this": "self", "base": "super"},
        wrappers="Task ValueTask Nullable",
        containers="List IList IEnumerable ICollection IReadOnlyList HashSet Span ReadOnlySpan",
        maps="Dictionary IDictionary",
    ),
    "rust": Dialect(
        "rust",
        "rust",
        has_extensions=True,
        words={"self": "self", "Self": "own_type"},
        wrappers="Box Rc Arc Pin Cow Ref RefMut MutexGuard",
        containers="Vec VecDeque Option Result HashSet Mutex RwLock RefCell",
        maps="HashMap BTreeMap",
    ),
    "ruby": Dialect(
        "ruby",
        "ruby",
        has_block_scope=False,
        has_implicit_self=True,
        has_namespaces=True,
        has_extensions=True,
        has_open_types=True,
        constructor="initialize",
        words={"self": "self"},
    ),
}
_FAMILIES = {
    **dict.fromkeys(("vue", "svelte", "astro"), "script"),
    **dict.fromkeys(("kotlin", "scala"), "jvm"),
    "notebook": "python",
    "erb": "ruby",
}
DIALECTS = {
    name: _DIALECTS.get(name) or Dialect(_FAMILIES.get(name, name))
    for name, language in LANGUAGES.items()
    if language.role == "source" and (language.queries or name in _FAMILIES)
}
