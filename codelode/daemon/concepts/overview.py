"""The verb `overview`: the folders, the concepts, and as many of the leading symbols as the budget has room for."""

import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping

from codelode.contract.display import counted
from codelode.daemon.concepts.folders import owner_of, split
from codelode.daemon.concepts.layout import Layout
from codelode.daemon.concepts.verbs import concept_row
from codelode.daemon.graph.results import Question, Related, Relation, render
from codelode.daemon.graph.values import HOLDER_KINDS
from codelode.daemon.parsing.roles import ROLES
from codelode.daemon.search.replies import CHARS_PER_TOKEN
from codelode.daemon.store.reader import FileRow
from codelode.daemon.store.survey import RankedSymbol

DEFAULT_TOKENS, MAX_ROWS = 1500, 10_000  # The defaults of `max_tokens` and `limit`, for this verb.
TOKENS_PER_FOLDER, TOKENS_PER_CONCEPT = 90, 130  # Of the budget, for each row. In text they take about two fifths.
JSON_COST = 3  # A row is about this much longer there.
MIN_ROW_CHARS, NOTICE_CHARS = 12, 80  # The second is for what the caller has to say.
NAMED_LANGUAGES, NAMED_USES = 4, 3
LINE_WEIGHTS = {"source": 1, "docs": 0.1, "example": 0.1, "test": 0.1}  # In choosing the folders.
BULK_WEIGHT = 0.001  # Of a line of data or of vendored code.
DETAIL_WEIGHT = 0.2  # Of a symbol that is a variable, is private, or lies within another.


def overview(layout: Layout, question: Question) -> Related:
    folder, tokens = layout.required_folder(question.symbol), question.max_tokens or DEFAULT_TOKENS
    files = {path: file for path, file in layout.files.items() if path.startswith(folder)}
    room = min(tokens // (JSON_COST if question.format == "json" else 1), question.limit * TOKENS_PER_FOLDER // 4)
    concepts = [c for c in layout.concepts if 2 * sum(path in files for path in c.members) > len(c.members)]
    rows = _folder_rows(layout, folder, files, room // TOKENS_PER_FOLDER)
    rows += map(concept_row, concepts[: room // TOKENS_PER_CONCEPT])
    most = min(tokens * CHARS_PER_TOKEN // MIN_ROW_CHARS, question.limit - len(rows))
    symbols, total = _spread(layout, folder, most), layout.survey.count_under(folder)
    about = f"{folder or posixpath.basename(layout.root)}: {_contents(files)}; {counted(len(concepts), 'concept')}"

    def related(count: int) -> Related:
        by_file = defaultdict(list)
        for symbol in symbols[:count]:
            by_file[symbol.path].append(Relation(symbol.path, symbol.line, symbol.name, more={"kind": symbol.kind}))
        results = rows + [row for own in by_file.values() for row in sorted(own, key=lambda row: row.line)]
        return Related(f"{about}; the leading {count:,} of {counted(total, 'symbol')}", results, len(results))

    def length(count: int) -> int:
        return len(render(related(count), question._replace(max_tokens=None)))

    budget = tokens * CHARS_PER_TOKEN - NOTICE_CHARS - sum(map(len, layout.notices))
    return related(bisect_right(range(1, len(symbols) + 1), budget, key=length))


def _spread(layout: Layout, folder: str, count: int) -> list[RankedSymbol]:
    """By rank, but each further symbol of a file counts for less: a map should show many files."""
    seen, scored = Counter[str](), []
    for symbol in layout.survey.symbols_under(folder, 4 * count):
        seen[symbol.path] += 1
        is_detail = symbol.kind in HOLDER_KINDS or symbol.name.startswith("_") or "." in symbol.name
        scored.append((symbol.rank / seen[symbol.path] * (DETAIL_WEIGHT if is_detail else 1), symbol))
    return list(layout.confirmed(symbol for _, symbol in sorted(scored, key=lambda pair: -pair[0])[:count]))


def _folder_rows(layout: Layout, scope: str, files: Mapping[str, FileRow], count: int) -> list[Relation]:
    weights = {path: file.lines * LINE_WEIGHTS.get(file.role, BULK_WEIGHT) for path, file in files.items()}
    groups = split(weights, count)
    if count < 2 or len(groups) < 2:
        return []
    uses = defaultdict[str | None, defaultdict[str, float]](lambda: defaultdict(float))
    for user, used, weight in layout.survey.folder_uses(scope):
        if (owner := owner_of(user, groups)) != (other := owner_of(used, groups)) and other is not None:
            uses[owner][other] += weight
    rows = []
    for folder, members in groups.items():
        leading = sorted(uses[folder], key=lambda used: (-uses[folder][used], used))[:NAMED_USES]
        role = max(ROLES, key=lambda role: sum(weights[path] for path in members if files[path].role == role))
        is_rest = any(other != folder and other.startswith(folder) for other in groups)
        note = counted(len(members), f"{'other ' * is_rest}file") + f", {role}" * (role != "source")
        text = f"uses {' '.join(used or './' for used in leading)}" if leading else ""
        more = {"path": folder or "./", "kind": "folder", "files": len(members)}
        rows.append(Relation("", 0, folder or "./", text=text, note=note, more=more))
    return rows


def _contents(files: Mapping[str, FileRow]) -> str:
    languages = Counter(sorted(file.language for file in files.values())).most_common(NAMED_LANGUAGES)
    listed = ", ".join(f"{name} {count:,}" for name, count in languages)
    return counted(len(files), "file") + f" ({listed})" * bool(listed)
