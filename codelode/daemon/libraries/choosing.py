"""Which editions answer for a library in a project: those of the version that the project uses."""

import re
import shlex
from dataclasses import dataclass, field, replace

from codelode.contract.display import first_of
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.tools import bad_argument
from codelode.daemon.libraries.archive import Edition
from codelode.daemon.libraries.records import ECOSYSTEMS, RUNTIME, TRANSITIVE, Dependency, Installed, canonical
from codelode.daemon.libraries.versions import covers, in_order, is_same_series, satisfies

MAX_LIBRARIES = 100


@dataclass(slots=True)
class Choice:
    sources: list[Edition | Installed] = field(default_factory=list)
    used: str = ""  # The project's version.
    notices: list[str] = field(default_factory=list)


def split_name(spelt: str) -> tuple[str, str, str]:
    """The ecosystem, name and version in a spelling such as `npm:react@18`."""
    ecosystem, _, rest = spelt.strip().partition(":")
    ecosystem, rest = (ecosystem.lower(), rest) if ecosystem.lower() in ECOSYSTEMS and rest else ("", spelt.strip())
    name, mark, version = (*re.split(r"\s*(@[\^~<>=]*|[~<>!=]=?)\s*", rest[1:], maxsplit=1), "", "")[:3]
    # A range says no more than the project's lock file does.
    return ecosystem, rest[:1] + name, version if mark in ("@", "==") and version != "latest" else ""


class Chooser:
    def __init__(self, root: str, stored: list[Edition]) -> None:
        from codelode.daemon.libraries.dependencies.survey import dependencies_of

        self.root, self.stored = root, stored
        self.dependencies, self.problems = dependencies_of(root)

    def pins(self, ecosystem: str, name: str) -> list[Dependency]:
        """Direct ones first."""
        name, start = canonical(name), name[:1].lower()
        found = (d for d in self.dependencies if d.name[:1].lower() == start and canonical(d.name) == name)
        found = (d for d in found if ecosystem in ("", d.ecosystem))
        return sorted(found, key=lambda d: (d.scope == TRANSITIVE, not d.version))

    def editions(self, ecosystem: str, name: str) -> list[Edition]:
        """The newest first."""
        named = (e for e in self.stored if canonical(e.name) == canonical(name))
        found = (e for e in named if not (ecosystem and e.ecosystem) or e.ecosystem == ecosystem)
        return sorted(found, key=lambda edition: in_order(edition.version), reverse=True)

    def choose(self, spelt: str, asked: str | None = None) -> Choice:
        from codelode.daemon.libraries.dependencies.installed import find_installed

        ecosystem, name, spelt_version = split_name(spelt)
        if not name:
            raise bad_argument("`library` is blank", "Give its name, or leave it out.")
        asked, pins = asked or spelt_version, self.pins(ecosystem, name)
        installed = find_installed(self.root, name, ecosystem or next((pin.ecosystem for pin in pins), ""))
        if installed and not pins:  # It may have been asked for by the name that it is imported under.
            installed.sort(key=lambda package: not package.location.endswith(f"/{name}"))
            name, pins = installed[0].name, self.pins(installed[0].ecosystem, installed[0].name)
            pins = [pin for pin in pins if pin.version == installed[0].version] or pins  # An alias has its own.
        known: list[Dependency | Installed] = [*pins, *installed]
        ecosystem = known[0].ecosystem if known else ecosystem
        stored = self.editions(ecosystem, name)
        choice = Choice(used=next((found.version for found in known if found.version), ""))
        if asked:
            choice.sources += [found for found in installed if satisfies(found.version, asked)][:1]
            choice.sources += _newest([found for found in stored if satisfies(found.version, asked)])
        else:
            self._nearest(choice, installed, stored)
        if not choice.sources:
            raise _not_installed(spelt if ecosystem in spelt else name, asked or choice.used, [*installed, *stored])
        others = {pin.version for pin in pins if pin.scope != TRANSITIVE or pins[0].scope == TRANSITIVE} - {
            choice.used,
            "",
        }
        if others and not asked:
            choice.notices.append(f"the project also uses {name} {', '.join(sorted(others))}; give `version` for that")
        if len(kinds := sorted({pin.ecosystem for pin in pins})) > 1:
            choice.notices.append(f"this is {ecosystem}:{name}; the project has one in each of {', '.join(kinds)}")
        return choice

    def all(self) -> list[Choice]:
        """The project's runtime dependencies, and every library with stored docs."""
        direct = [(d.ecosystem, d.name) for d in self.dependencies if d.scope == RUNTIME]
        names = {(e.ecosystem, canonical(e.name)): e.name for e in self.stored if not self.pins(e.ecosystem, e.name)}
        names |= {
            (d.ecosystem, canonical(d.name)): d.name for d in self.dependencies if self.stored and self.editions(*d[:2])
        }
        names |= {(ecosystem, canonical(name)): name for ecosystem, name in direct}
        choices, absent = [], []
        for (ecosystem, _), name in list(names.items())[:MAX_LIBRARIES]:
            try:
                choices.append(replace(self.choose(f"{ecosystem}:{name}".lstrip(":")), notices=[]))
            except CodelodeError:
                absent.append(name)
        if not choices:
            cause = "no dependency of this project is installed, and no docs are stored"
            raise CodelodeError(Code.NOT_INSTALLED, cause, "Run `codelode libraries add-all`, or `add NAME`.")
        if absent:
            choices[0].notices.append(f"not installed, so not searched: {first_of(absent, 10)}")
        if len(names) > MAX_LIBRARIES:
            choices[0].notices.append(f"only {MAX_LIBRARIES} of {len(names)} libraries were searched; give `library`")
        return choices

    def _nearest(self, choice: Choice, installed: list[Installed], stored: list[Edition]) -> None:
        """Docs of another series are used only if there is nothing else."""
        used = choice.used
        own = [found for found in installed if covers(found.version, used)][:1]
        versioned = [found for found in stored if found.version]
        docs = [found for found in versioned if covers(found.version, used)]
        docs = docs or _newest([found for found in versioned if is_same_series(found.version, used)])
        choice.sources = [*own, *docs] or [*installed[:1], *_newest(versioned)]
        choice.sources += [found for found in stored if not found.version]
        if not docs and (rest := [found.version for found in stored if found not in choice.sources]):
            choice.notices.append(f"docs of {', '.join(rest)} are stored, and were left out; give `version` for those")


def _newest(editions: list[Edition]) -> list[Edition]:
    return [edition for edition in editions if edition.version == editions[0].version]


def _not_installed(name: str, version: str, present: list[Edition | Installed]) -> CodelodeError:
    versions = ", ".join(dict.fromkeys(found.version or "unversioned" for found in present))
    cause = f"{f'{name[:100]} {version[:40]}'.strip()} is not installed in this project and has no stored docs"
    command = shlex.join(
        ["codelode", "libraries", "add", name[:100], *(["--version", version[:40]] if version else [])]
    )
    return CodelodeError(
        Code.NOT_INSTALLED, cause + f" (there is {versions})" * bool(versions), f"Run `{command}`, or call `libraries`."
    )
