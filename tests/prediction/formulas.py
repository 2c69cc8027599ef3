"""Each predictor as a plain loop. A document is a list of words, and `groups` maps a name to its documents."""

from collections import Counter, defaultdict
from itertools import combinations, groupby
from math import log, log2


def groups_by(items, attribute):
    groups = defaultdict(list)
    for item in items:
        value = item["attributes"].get(attribute)
        for name in ([value] if isinstance(value, str) else value) or ["unknown"]:
            groups[name].append(item)
    return dict(groups)


def groups_labelled(items, labels):
    return {label: [item for item in items if label in item["groups"]] for label in labels}


def with_rest(items, groups):
    named = {item["id"] for members in groups.values() for item in members}
    rest = [item for item in items if item["id"] not in named]
    return groups | ({"unknown": rest} if rest else {})


def expected_distribution(predictor, items, groups, query, k):
    weights = Counter(query.split()) if isinstance(query, str) else query
    everything = [item["text"].split() for item in items]
    texts = {name: [item["text"].split() for item in members] for name, members in groups.items()}
    if not any(df(documents, term) for documents in texts.values() for term in weights):
        return dict.fromkeys(groups, 0.0)
    formula = FORMULAS[predictor]
    scores = {name: max(0, formula(documents, weights, everything, texts, k)) for name, documents in texts.items()}
    total = sum(scores.values())
    return {name: score / total if total else 1 / len(scores) for name, score in scores.items()}


def df(documents, *terms):
    return sum(all(term in document for term in terms) for document in documents)


def cf(documents, term):
    return sum(document.count(term) for document in documents)


def tokens(documents):
    return sum(map(len, documents))


def idf(documents, term):
    return max(0.1, log((len(documents) - df(documents, term) + 0.5) / (df(documents, term) + 0.5)))


def gep(documents, query, everything, _groups, k):
    score = 0
    for term, weight in query.items():
        own_idf = idf(documents, term)
        largest = sorted((document.count(term) * own_idf for document in documents), reverse=True)[:k]
        score += sum(largest) / k * weight * idf(everything, term)
    return score


def avidf(documents, query, *_):
    return sum(log2(len(documents) / df(documents, term)) for term in query if df(documents, term)) / len(query)


def avictf(documents, query, *_):
    return sum(log2(tokens(documents) / cf(documents, term)) for term in query if cf(documents, term)) / len(query)


def scs(documents, query, *_):
    shares = {term: weight / sum(query.values()) for term, weight in query.items()}
    return sum(p * log2(p / (cf(documents, t) / tokens(documents))) for t, p in shares.items() if cf(documents, t))


def avpmi(documents, query, *_):
    pairs = list(combinations(query, 2))
    return sum(
        log2(len(documents) * df(documents, a, b) / (df(documents, a) * df(documents, b))) / len(pairs)
        for a, b in pairs
        if df(documents, a, b)
    )


def cori(documents, query, _everything, groups, _k):
    mean_tokens = sum(map(tokens, groups.values())) / len(groups)
    score = 0
    for term in query:
        if holding := sum(df(others, term) > 0 for others in groups.values()):
            t = df(documents, term) / (df(documents, term) + 50 + 150 * tokens(documents) / mean_tokens)
            score += 0.4 + 0.6 * t * log((len(groups) + 0.5) / holding) / log(len(groups) + 1)
    return score / len(query)


FORMULAS = {formula.__name__: formula for formula in (gep, avidf, avictf, scs, avpmi, cori)}


def bm25_exposure(items, query, k, k1, b):
    """Each retrieved id's exposure and its chance of being retrieved, when ties fall in a random order."""
    weights = Counter(query.split()) if isinstance(query, str) else query
    texts = [item["text"].split() for item in items]
    mean_length = tokens(texts) / len(texts)
    scores = Counter()
    for term, weight in weights.items():
        frequency = df(texts, term)
        rarity = log(1 + (len(texts) - frequency + 0.5) / (frequency + 0.5))
        for item, text in zip(items, texts, strict=True):
            if tf := text.count(term):
                scores[item["id"]] += weight * rarity * tf / (tf + k1 * (1 - b + b * len(text) / mean_length))
    result, above = {}, 0
    for _, tied in groupby(scores.most_common(), key=lambda pair: round(pair[1], 12)):
        ids = [item_id for item_id, _ in tied]
        ranks = range(above + 1, min(above + len(ids), k) + 1)
        result |= dict.fromkeys(ids, (sum(1 / log2(rank + 1) for rank in ranks) / len(ids), len(ranks) / len(ids)))
        above += len(ids)
    return result
