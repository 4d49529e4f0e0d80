"""The libraries that a project depends on, as its files say at this moment."""

from typing import NamedTuple

from codelode.daemon.libraries.dependencies import bundler, cargo, go, npm, python
from codelode.daemon.libraries.dependencies.environments import Environment, environments_of
from codelode.daemon.libraries.dependencies.findings import Findings
from codelode.daemon.libraries.dependencies.folders import project_folders
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import Dependency


class Dependencies(NamedTuple):
    found: list[Dependency]
    problems: list[str]  # Each names the file and the cause.


class Survey(NamedTuple):
    found: list[Dependency]
    aliases: dict[tuple[str, str], list[str]]
    folders: dict[str, list[str]]
    environments: list[Environment]


def dependencies_of(root: str) -> Dependencies:
    """Runtime ones first, then development and transitive ones. While nothing changes, it costs a `stat` per path."""
    view = View.of(root)
    return Dependencies(list(view.remember(survey).found), view.problems)


def survey(view: View) -> Survey:
    folders, findings = project_folders(view), Findings()
    environments = environments_of(view, folders)
    python.survey(view, folders, environments, findings)
    for ecosystem in (npm, bundler, cargo, go):
        ecosystem.survey(view, folders, findings)
    return Survey(findings.dependencies(), findings.aliases, findings.folders, environments)
