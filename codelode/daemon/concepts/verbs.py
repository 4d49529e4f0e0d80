"""The verbs `pagerank-top` and `concept-cluster`."""

from itertools import islice

from codelode.contract.display import counted
from codelode.contract.errors import Code, CodelodeError
from codelode.daemon.concepts.layout import Layout, Part
from codelode.daemon.graph.naming import find_symbol
from codelode.daemon.graph.results import Question, Related, Relation
from codelode.daemon.search.locating import indexed_file
from codelode.daemon.store.survey import RankedSymbol

SPARE_SYMBOLS = 200  # To take the place of those that are gone.
NAMED_FILES, NAMED_SYMBOLS = 4, 4


def pagerank_top(layout: Layout, question: Question) -> Related:
    """Of the project, of a folder or of a file."""
    survey, wanted = layout.survey, question.limit + SPARE_SYMBOLS
    if file := question.symbol and indexed_file(layout.reader, layout.root, question.symbol):
        place, ranked = file.path, survey.symbols_of(file.path)
        total = len(ranked)
    else:
        place = layout.required_folder(question.symbol)
        ranked, total = survey.symbols_under(place, wanted), survey.count_under(place)
    shown = list(islice(layout.confirmed(ranked), question.limit))
    if len(shown) < question.limit and len(ranked) == total:
        total = len(shown)
    heading = f"{counted(total, 'symbol')}{f' in {place}' * bool(place)} by PageRank"
    return Related(heading, [_ranked(symbol) for symbol in shown], total)


def concept_cluster(layout: Layout, question: Question) -> Related:
    """All concepts, those with a file in a folder, or the files of one: by its label, or by a file or symbol in it."""
    spelt = (question.symbol or ".").strip()
    for concept in layout.concepts:
        if spelt.casefold() in (concept.label.casefold(), concept.computed_label, concept.id):
            return _members(layout, concept, "", question.limit)
    if (folder := layout.folder_named(spelt)) is not None:
        concepts = [concept for concept in layout.concepts if any(p.startswith(folder) for p in concept.members)]
        heading = f"{counted(len(concepts), 'concept')}{f' in {folder}' * bool(folder)}"
        if not layout.concepts and not layout.notices:
            heading += ": the source files are too few, or too even a mix, to fall into groups"
        return Related(heading, [_listed(concept) for concept in concepts], len(concepts))
    try:
        file = indexed_file(layout.reader, layout.root, spelt) or find_symbol(layout.reader, layout.root, spelt)[0]
    except CodelodeError as error:
        if error.code != Code.BAD_ARGUMENT:
            raise
        raise CodelodeError(error.code, error.cause, f"{error.next_step} Give none to list the concepts.") from None
    for concept in layout.concepts:
        if file.path in concept.members:
            return _members(layout, concept, f"{file.path} is in the ", question.limit)
    why = "" if file.role == "source" else f": only source is clustered, and its role is {file.role}"
    return Related(f"{file.path} is in no concept{why}", [], 0)


def concept_row(concept: Part, text: str = "") -> Relation:
    """In JSON its place is its leading file. Text has no use for that."""
    note = f"{counted(len(concept.members), 'file')}{f', {concept.folder}' * bool(concept.folder)}"
    more = {"path": concept.members[0], "line": 1, "kind": "concept", "id": concept.id, "files": len(concept.members)}
    return Relation("", 0, concept.label, text=text, note=note, more=more)


def _listed(concept: Part) -> Relation:
    leading = ", ".join(path.removeprefix(concept.folder) for path in concept.members[:NAMED_FILES])
    return concept_row(concept, " ".join(concept.annotation.description.split()) or leading)


def _members(layout: Layout, concept: Part, lead_in: str, limit: int) -> Related:
    results = []
    for path in islice(filter(layout.is_current, concept.members), limit):
        if symbols := layout.leading_symbols(path, NAMED_SYMBOLS):
            others = ", ".join(symbol.name for symbol in symbols[1:])
            results.append(Relation(path, symbols[0].line, symbols[0].name, note=others and f"also {others}"))
        else:
            results.append(Relation(path, 1, ""))
    heading = f'{lead_in}concept "{concept.label}", of {counted(len(concept.members), "file")}'
    return Related(heading, results, len(concept.members))


def _ranked(symbol: RankedSymbol) -> Relation:
    more = {"kind": symbol.kind, "rank": symbol.rank, "users": symbol.users}
    return Relation(symbol.path, symbol.line, symbol.name, note=f"{symbol.kind}, used by {symbol.users:,}", more=more)
