"""One ranked list from the answers of several indexes.

Scores compare only within an index, so each answer is first placed by how well its best hits meet the query.
"""

from codelode.contract.display import counted
from codelode.daemon.search.hits import Answer
from codelode.daemon.search.pipeline import DEFAULT_LIMIT, DEFAULT_REGEX_LIMIT, Request

COVERAGE_WEIGHT, COSINE_WEIGHT, DEFINITION_WEIGHT = 4, 30, 4
_OF_ONE_ANSWER = ("no such", "weak", "no indexed file")  # They hold for the whole only if they hold for every part.


def merged(answers: list[Answer], request: Request) -> Answer:
    if len(answers) < 2:
        return answers[0] if answers else Answer()
    whole = Answer(is_partly_embedded=any(answer.is_partly_embedded for answer in answers))
    found = [answer for answer in answers if answer.hits]
    known = [answer.strength[1] for answer in found if answer.strength[1]]
    for answer in found:
        coverage, cosine = answer.strength
        # An index that has no vectors yet is taken to be as close as the others are on average.
        place = COVERAGE_WEIGHT * coverage + COSINE_WEIGHT * (cosine - sum(known) / len(known) if cosine else 0)
        place += DEFINITION_WEIGHT * (("definition" in answer.hits[0].why) - 2 * ("similar name" in answer.hits[0].why))
        top = answer.hits[0].score
        for hit in answer.hits:
            hit.score += place - top
        whole.hits += answer.hits
        whole.rarity = answer.rarity | whole.rarity
    if any("similar name" not in hit.why for hit in whole.hits):
        whole.hits = [hit for hit in whole.hits if "similar name" not in hit.why]
    notices = [notice for answer in answers for notice in answer.notices]
    doubts = [[notice for notice in answer.notices if notice.startswith(_OF_ONE_ANSWER)] for answer in found or answers]
    whole.notices = (doubts[0] if all(doubts) else []) + [n for n in notices if not n.startswith(_OF_ONE_ANSWER)]
    if any(answer.total is not None for answer in answers):
        whole.total = sum(answer.total or 0 for answer in answers)
        whole.hits = whole.hits[: request.limit or DEFAULT_REGEX_LIMIT]
        shown = f"; showing {len(whole.hits)}, raise limit for more" * (whole.total > len(whole.hits))
        whole.notices = [notice for notice in whole.notices if "matching line" not in notice]
        whole.notices.append(counted(whole.total, "matching line") + shown)
    else:
        whole.hits = sorted(whole.hits, key=lambda hit: -hit.score)[: request.limit or DEFAULT_LIMIT]
    if whole.is_partly_embedded:
        whole.notices = [notice for notice in whole.notices if not notice.startswith("semantic index")]
        whole.notices.append("semantic index partly built")
    whole.notices = list(dict.fromkeys(whole.notices))
    return whole
