"""From one snapshot of an index to a survey's file. Only the survey's process imports this."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from codelode.daemon.concepts.centrality import file_uses, rank_symbols
from codelode.daemon.concepts.clustering import Vectors, cluster
from codelode.daemon.concepts.folders import folder_of, split
from codelode.daemon.concepts.labelling import labels_for, words_of
from codelode.daemon.graph.whole import whole_graph
from codelode.daemon.store.survey import FILE_NAME, Contents, Made, PartRow, RankedFile, write_survey
from codelode.daemon.store.survey_inputs import NOT_CODE, file_vector, inputs_of, reader_of, snapshot

MAX_FOLDER_PARTS, FILES_PER_REMAINDER = 8, 10


def make_survey(index_file: Path) -> None:
    with snapshot(index_file) as connection:
        reader = reader_of(connection)
        inputs, graph = inputs_of(connection), whole_graph(reader)
        files = {file.path: file for file in reader.all_files() if not file.skipped and file.role not in NOT_CODE}
        defined = {file: reader.symbols_of(file.id) for _, file in sorted(files.items())}
        # Tests and templates would cluster by what they are, not by what they are about.
        names = {file.path: [s.name for s in own] for file, own in defined.items() if own and file.role == "source"}
        vectors = {path: found for path in names if (found := file_vector(connection, files[path].id)) is not None}
    symbols, ranks = rank_symbols(graph, defined)
    parts = _parts(names, vectors, ranks)
    part_of = {path: row.id for row, members in parts for path in members}
    ranked = [
        RankedFile(number, path, folder_of(path), files[path].role, ranks[path], part_of.get(path))
        for number, path in enumerate(sorted(ranks, key=lambda path: (-ranks[path], path)))
    ]
    uses = file_uses(graph, {file.path: file.id for file in ranked})
    contents = Contents(ranked, symbols, uses, [row for row, _ in parts])
    write_survey(index_file.with_name(FILE_NAME), Made(inputs, len(graph.edges), time.process_time()), contents)


def _parts(
    names: Mapping[str, list[str]], vectors: Mapping[str, Vectors], ranks: Mapping[str, float]
) -> list[tuple[PartRow, list[str]]]:
    """The concepts, highest rank first, and then the rest of the source by folder."""
    paths = sorted(vectors)
    clusters = cluster(paths, np.array([vectors[path] for path in paths]))
    clusters.sort(key=lambda members: (-sum(map(ranks.__getitem__, members)), members))
    labels = labels_for(clusters, {path: words_of(path, own) for path, own in names.items()})
    groups = [(label, True, members) for label, members in zip(labels, clusters, strict=True)]
    rest = {path: ranks[path] for path in sorted(set(names).difference(*clusters))}
    count = min(MAX_FOLDER_PARTS, 1 + len(rest) // FILES_PER_REMAINDER) if clusters else MAX_FOLDER_PARTS
    for folder, members in split(rest, count).items():
        groups.append((f"rest of {folder or 'the source'}" if clusters else folder or "top folder", False, members))
    return [(PartRow(number, label, is_concept), members) for number, (label, is_concept, members) in enumerate(groups)]
