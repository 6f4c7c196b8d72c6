"""How well a text matches a query: BM25 for short texts, where a word seldom comes twice."""

import math
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

# Counted as if there were this many unrelated texts more. Otherwise a word would be worthless
# to somebody with three memories that all have it.
UNSEEN_TEXTS = 50
LENGTH_PENALTY = 0.2


def worth(query: Mapping[T, float], counts: Mapping[T, int], texts: int) -> dict[T, float]:
    """What each term adds to a score, given how many of the `texts` have it.

    A query of one word that only one text has scores 1, whatever the number of texts.
    """

    def rarity(count: int) -> float:
        return math.log((texts + UNSEEN_TEXTS) / (min(count, texts) + 0.5))

    scale = rarity(1) * math.sqrt(sum(query.values()))
    return {term: query[term] * rarity(count) / scale for term, count in counts.items() if count}


def for_length(score: float, terms: int, usual: float) -> float:
    return score / (1 - LENGTH_PENALTY + LENGTH_PENALTY * terms / usual)
