"""Why a file is indexed, or is not."""

import os
from typing import NamedTuple

from codelode.contract.display import counted
from codelode.daemon.projects import Project
from codelode.daemon.search.filters import relative_path, spellings
from codelode.daemon.store.reader import FileRow, Reader
from codelode.daemon.workspace.files import is_secrets_file
from codelode.daemon.workspace.scopes import ancestors, is_under


class Explanation(NamedTuple):
    path: str
    indexed: bool
    reason: str


def explain(project: Project, spelt: str) -> Explanation:
    path = relative_path(project.root, spelt)
    path = next((form for form in spellings(path) if os.path.lexists(os.path.join(project.root, form))), path)
    backlog, tree = project.refresh(), project.indexer.tree
    if path.startswith("/") or path.partition("/")[0] == "..":
        return Explanation(path, False, f"it is outside the project {project.root}")
    with project.index.reading() as reader:
        if file := reader.file_at(path):
            return Explanation(path, not file.skipped, file.skipped or _how(project, reader, file))
        if inside := sum(is_under(other, {path}) for _, other, _ in reader.paths()):
            return Explanation(path or ".", True, f"a folder with {counted(inside, 'indexed file')}")
    absolute = os.path.join(project.root, path)
    for place in reversed([path, *ancestors(path)][:-1]):
        reason = tree.skipped.get(place) or ("git's own data" if place.rpartition("/")[2] == ".git" else "")
        if reason := reason or ("symbolic link" if os.path.islink(os.path.join(project.root, place)) else ""):
            return Explanation(path, False, reason if place == path else f"it is in {place}: {reason}")
    is_folder = os.path.isdir(absolute)
    if is_secrets_file(path) and not is_folder:
        reason = "secrets file"
    elif (verdict := tree.rules.verdict(path + "/" * is_folder)) and verdict.excludes:
        reason = f"ignored by {verdict.rule}"
    elif path and not (verdict and verdict.forces) and (rule := tree.git_rule_for(path)):
        reason = f"ignored by {rule}; a `!` pattern in .codelodeignore would bring it in"
    elif not os.path.lexists(absolute):
        reason = "it does not exist"
    elif project.indexer.error:
        reason = f"indexing fails: {project.indexer.error}"
    elif backlog:
        reason = "it is still pending"
    elif is_folder:
        reason = "a folder with no file to index"
    else:
        reason = "git does not list it" if os.path.isfile(absolute) else "not a regular file"
    return Explanation(path or ".", False, reason)


def _how(project: Project, reader: Reader, file: FileRow) -> str:
    verdict = project.indexer.tree.rules.verdict(file.path)
    facts = [
        f"as {file.language}, in {counted(len(reader.chunks_of(file.id)), 'chunk')}",
        f"brought in by {verdict.rule}" if verdict and verdict.forces else "git lists it and no rule leaves it out",
        "credentials in it are masked" if file.is_masked else "",
        file.warning,
    ]
    return "; ".join(filter(None, facts))
