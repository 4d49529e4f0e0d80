"""Names each cluster by the words that its files' paths and symbols have and other files lack."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from codelode.daemon.parsing.terms import terms

LABEL_WORDS = 3
_SPECIAL_NAME = re.compile(r"\b__\w+__\b")
_WORDS = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z][^\W\dA-Z_]{2,}|[^\W\dA-Z_]{3,}")
_SAYS_NOTHING = frozenset(
    terms(
        "add all and are base call can create for from get has impl index init into lib main make mod new not self set "
        "src the with"
    ).split()
)


def words_of(path: str, names: Iterable[str]) -> dict[str, float]:
    """How strongly each word stands for a file. A file with many symbols has more say."""
    counts = Counter(map(str.lower, _WORDS.findall(_SPECIAL_NAME.sub("", " ".join(names)))))
    most = max(counts.values(), default=1)
    weights = {word: math.sqrt(count / most) for word, count in counts.items()}
    for word in set(map(str.lower, _WORDS.findall(posixpath.splitext(path)[0]))):
        weights[word] = weights.get(word, 0) + 1
    return {word: weight * math.log(2 + counts.total()) for word, weight in weights.items()}


def labels_for(clusters: Sequence[Sequence[str]], words: Mapping[str, Mapping[str, float]]) -> list[str]:
    """`words` has every file that might have been clustered. No two labels are the same."""
    spread = Counter(word for own in words.values() for word in own)
    labels: list[str] = []
    for members in clusters:
        weights, inside = defaultdict[str, float](float), Counter[str]()
        for path in members:
            inside.update(words[path].keys())
            for word, weight in words[path].items():
                weights[word] += weight
        scores = {
            w: weight * math.log(len(words) / spread[w]) * math.sqrt(inside[w] / spread[w])
            for w, weight in weights.items()
        }
        by_stem: dict[str, str] = {}
        for word in sorted(sorted(scores), key=scores.__getitem__, reverse=True)[:50]:
            by_stem.setdefault(terms(word), word)
        best = [word for stem, word in by_stem.items() if stem not in _SAYS_NOTHING]
        label = " ".join(best[:LABEL_WORDS]) or posixpath.basename(members[0])
        labels.append(f"{label} {len(labels) + 1}" if label in labels else label)
    return labels
