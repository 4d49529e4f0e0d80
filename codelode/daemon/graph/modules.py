"""Which file or folder an import's spelling means. It goes by the tree's layout and manifests, and runs nothing."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from codelode.daemon.graph.values import ANYTHING, FOREIGN, Def, Folder, Values, file_def
from codelode.daemon.store.reader import Reader

KEPT_LAYOUTS = 3
_SCRIPT_ENDS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte")
_PYTHON_ENDS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_PACKAGE_NAME = {
    "package.json": re.compile(r'"name"\s*:\s*"([^"]+)"'),
    "go.mod": re.compile(r'^module\s+"?([^\s"]+)', re.M),
    "Cargo.toml": re.compile(r'\[package\][^\[]*?^name\s*=\s*"([^"]+)"', re.M),
}
_layouts: dict[int, "Layout"] = {}


class Layout:
    """It is kept for as long as no file comes or goes and no manifest changes."""

    def __init__(self, reader: Reader) -> None:
        self.ids = {path: file_id for file_id, path, _ in reader.paths()}
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.ids:
            self.by_name[path.rpartition("/")[2]].append(path)
        self.packages: dict[str, dict[str, str]] = defaultdict(dict)  # By manifest and name, the folder.
        self.required: set[str] = set()  # Every key of a package.json, and so every dependency.
        for manifest, pattern in _PACKAGE_NAME.items():
            for path in sorted(self.by_name.get(manifest, ()), key=len):
                text = "\n".join(chunk.text for chunk in reader.chunks_of(self.ids[path]))
                self.required.update(re.findall(r'"([^"\n]+)"\s*:', text))
                if found := pattern.search(text):
                    self.packages[manifest].setdefault(found[1], posixpath.dirname(path))

    @cached_property
    def folders(self) -> dict[str, set[str]]:
        """By their last name."""
        found: dict[str, set[str]] = defaultdict(set)
        for folder in {path.rpartition("/")[0] for path in self.ids}:
            while folder:
                parent, _, name = folder.rpartition("/")
                found[name].add(folder)
                folder = parent
        return found

    def resolve(self, family: str, importer: str, spelling: str) -> Values:
        find = {"python": self._python, "script": self._script, "go": self._go, "rust": self._rust}.get(family)
        if find:
            return find(importer, spelling)
        return self._nearest(importer, self._ending(spelling.lstrip("./") + ".rb" * (family == "ruby"))) or (FOREIGN,)

    def child(self, family: str, path: str, name: str) -> Values:
        """The module `name` inside a package's own file, or inside a folder if the path ends with a slash."""
        if family == "rust":
            return self._rust(path, name) if name == "super" else ()
        folder, _, last = path.rpartition("/")
        return self._python_at(_join(folder, name)) if family == "python" and last[:9] in ("", "__init__.") else ()

    def crate(self, name: str) -> Values:
        folders = (at for crate, at in self.packages["Cargo.toml"].items() if crate.replace("-", "_") == name)
        return self._first(_join(folder, "src/lib.rs") for folder in folders)

    def _python(self, importer: str, spelling: str) -> Values:
        dotted, here = spelling.lstrip("."), posixpath.dirname(importer)
        path = dotted.replace(".", "/")
        if dots := len(spelling) - len(dotted):
            return self._python_at(_join(here, "../" * (dots - 1) + path)) or (ANYTHING,)
        top = dotted.partition(".")[0]
        folders = [folder for folder in self.folders.get(path.rpartition("/")[2], ()) if _ends(folder, path)]
        places = [*folders, *(found.rpartition(".")[0] for found in self._ending(f"{path}.py"))]
        # An import starts from a folder that is no package itself. Only a neighbour can hide the standard library.
        roots = [root for place in places if _join(root := place[: -len(path)], "__init__.py") not in self.ids]
        if top in sys.stdlib_module_names:
            roots = [root for root in roots if root.rstrip("/") == here]
        found = [self._python_at(root + path) for root in sorted(roots, key=lambda root: _distance(importer, root))]
        if best := next((values for values in found if isinstance(values[0], Def)), None) or next(iter(found), None):
            return best
        return (ANYTHING if places and top not in sys.stdlib_module_names else FOREIGN,)

    def _python_at(self, path: str) -> Values:
        is_folder = not path or path in self.folders.get(path.rpartition("/")[2], ())
        return self._first((path + end).lstrip("/") for end in _PYTHON_ENDS) or (Folder(path, "python"),) * is_folder

    def _script(self, importer: str, spelling: str) -> Values:
        if spelling.startswith("."):
            return self._script_at(_join(posixpath.dirname(importer), spelling)) or (ANYTHING,)
        parts = spelling.split("/")
        count = 2 if spelling.startswith("@") else 1
        if (folder := self.packages["package.json"].get("/".join(parts[:count]))) is not None:
            places = (_join(folder, inner, *parts[count:]) for inner in ("src", "", "lib"))
            return next(filter(None, map(self._script_at, places)), (ANYTHING,))
        # A path alias such as `@/lib/cart` or `src/cart` starts from some folder around the importer.
        is_alias = parts[0] in ("@", "~") or spelling[:1] in ("#", "$")
        folder, rest = importer, "/".join(parts[1:] if parts[0] in ("@", "~") else parts).lstrip("#$")
        while folder and (is_alias or len(parts) > 1):
            folder = posixpath.dirname(folder)
            if found := self._script_at(_join(folder, rest)) or self._script_at(_join(folder, "src", rest)):
                return found
        package = "/".join(parts[:count])
        is_foreign = package in self.required or spelling.startswith("node:") or not (is_alias or parts[1:])
        return (FOREIGN if is_foreign and package not in self.folders else ANYTHING,)

    def _script_at(self, path: str) -> Values:
        stem = re.sub(r"\.[mc]?jsx?$", "", path)  # TypeScript imports its own files by the name of their output.
        endings = (place + end for place in (stem, _join(path, "index")) for end in _SCRIPT_ENDS)
        return self._first((path, *endings))

    def _go(self, importer: str, spelling: str) -> Values:
        for module, folder in sorted(self.packages["go.mod"].items(), reverse=True):
            if f"{spelling}/".startswith(f"{module}/"):
                return (Folder(_join(folder, spelling[len(module) + 1 :]), "go"),)
        named = () if self.packages["go.mod"] else self.folders.get(spelling.rpartition("/")[2], ())
        return tuple(Folder(folder, "go") for folder in named if _ends(spelling, folder)) or (FOREIGN,)

    def _rust(self, importer: str, spelling: str) -> Values:
        here, _, name = importer.rpartition("/")
        owns_folder = name in ("mod.rs", "lib.rs", "main.rs")
        if spelling == "self":
            return self._first([importer])
        if spelling == "super":
            up = posixpath.dirname(here) if owns_folder else here
            places = [f"{up}.rs", *(_join(up, name) for name in ("mod.rs", "lib.rs", "main.rs"))]
        elif spelling == "crate":
            names = importer.split("/")
            above = ("/".join(names[:end]) for end in range(len(names) - 1, -1, -1))
            places = [_join(folder, root) for folder in above for root in ("lib.rs", "main.rs")]
            places = [importer] if name == "main.rs" else [*places, importer]
        else:
            folders = [here] if owns_folder else [importer.removesuffix(".rs"), here]
            places = [_join(folder, spelling + end) for folder in folders for end in (".rs", "/mod.rs")]
        return self._first(places) or (ANYTHING,)

    def _first(self, paths: Iterable[str]) -> Values:
        return next(((file_def(self.ids[path]),) for path in paths if path in self.ids), ())

    def _ending(self, tail: str) -> list[str]:
        return [path for path in self.by_name.get(tail.rpartition("/")[2], ()) if _ends(path, tail)]

    def _nearest(self, importer: str, paths: list[str]) -> Values:
        return self._first(sorted(paths, key=lambda path: _distance(importer, path)))


def layout_of(reader: Reader) -> Layout:
    if not (layout := _layouts.get(key := reader.totals.layout)):
        if len(_layouts) >= KEPT_LAYOUTS:
            forget_layouts()
        layout = _layouts[key] = Layout(reader)
    return layout


def forget_layouts() -> None:
    _layouts.clear()


def _join(*parts: str) -> str:
    return "" if (path := posixpath.normpath(posixpath.join(*parts))) == "." else path


def _ends(path: str, tail: str) -> bool:
    return f"/{path}".endswith(f"/{tail}")


def _distance(importer: str, path: str) -> tuple[int, int, str]:
    shared = len(posixpath.commonprefix([importer.split("/"), path.split("/")]))
    return -shared, path.count("/"), path
