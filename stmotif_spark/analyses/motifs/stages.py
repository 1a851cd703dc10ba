"""A family's stages, and what is shuffled between them.

count    a tile of blocks    → its local motifs, by bucket of words
group    a bucket of words   → its distinct groups in bundles, which it measures: a row for each group, by σ
rank     one σ, for each κ   → writes `motifs` and `best`; sends ranks back, by bundle
store    a bundle            → writes `occurrences`

A word that fills the data is more than one task's work. Its further bundles are measured by other tasks during the
stage `rank`. Ranking and storing are then each put off by one stage, so that only such a family pays for the wait.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from stmotif_spark.analyses.motifs.family import TOTALS, Family
from stmotif_spark.analyses.motifs.finders import finder_of
from stmotif_spark.analyses.motifs.groups import Bundle, Groups
from stmotif_spark.analyses.motifs.kernels import measures, order
from stmotif_spark.analyses.motifs.kernels.local_motifs import LocalMotifs
from stmotif_spark.analyses.motifs.kernels.runs import order_by, take_runs
from stmotif_spark.analyses.motifs.kernels.words import sort_words, spell_out, word_keys
from stmotif_spark.analyses.motifs.ranking import Ranking
from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.engine.analysis import Message, Task

COUNT, GROUP, RANK = range(3)

OWN_BUNDLES = 16  # that a task measures itself: a few seconds' work, which would cost about as much to hand over

Key = tuple[int, ...]


class Grouped(NamedTuple):
    """Sent by each bucket to each σ, even where there are no groups."""

    live_blocks: int
    is_late: bool  # some of its bundles are still to be measured


class Measured(NamedTuple):
    """The groups of one σ in one bundle. Its values of κ have nearly the same ones, so they travel together."""

    bundle: Key
    columns: dict[str, Array]  # `group` is its number among those held; `in` has a column for each κ


class Held(NamedTuple):
    """The occurrences of a bundle's groups that some configuration may want, waiting for their ranks."""

    positions: Array
    counts: Array


class Ranked(NamedTuple):
    config: int
    groups: Array  # numbers among those held, by rank
    ranks: Array


def run_stage(family: Family, stage: int, key: Key, payloads: list[Any], task: Task) -> Iterable[Message]:
    if stage == COUNT:
        return count(family, key, task)
    if stage == GROUP:
        return group(family, key, payloads, task)
    kinds = set(map(type, payloads))
    if Bundle in kinds:
        return measure(family, stage, key, payloads[0], task)
    if Ranked in kinds:
        return store(family, payloads, task)
    if Grouped in kinds and not (stage == RANK and any(isinstance(p, Grouped) and p.is_late for p in payloads)):
        return rank(family, stage, key, payloads, task)
    # Put off; or, in the last stage, occurrences that no configuration wanted after all.
    return [Message(stage + 1, key, payload) for payload in payloads if stage + 1 < family.stages]


def count(family: Family, key: Key, task: Task) -> Iterator[Message]:
    finder = finder_of(family, task.array)
    local = finder.local_motifs(*task.share_of(family.blocks.total, key))
    for bucket, part in enumerate(local.split(task.parts if finder.splits else 1)):
        yield Message(GROUP, (bucket,), (key, part))


def group(family: Family, key: Key, tiles: list[tuple[Key, LocalMotifs]], task: Task) -> Iterator[Message]:
    local = LocalMotifs.join([part for _, part in sorted(tiles, key=lambda tile: tile[0])])
    tiles.clear()
    handed_over = False
    for number, bundle in enumerate(Groups(finder_of(family, task.array), local).bundles(task.size)):
        if number < OWN_BUNDLES:
            yield from measure(family, GROUP, (*key, number), bundle, task)
        else:
            handed_over = True
            yield Message(RANK, (*key, number), bundle)
    yield from (Message(RANK, (sigma,), Grouped(local.blocks, handed_over)) for sigma in range(len(family.by_sigma)))


def measure(family: Family, stage: int, key: Key, bundle: Bundle, task: Task) -> Iterator[Message]:
    finder, word, offsets = finder_of(family, task.array), family.blocks.word, offsets_of(bundle.counts)
    extent, proximity = measures.extent_and_proximity(
        bundle.positions, offsets, family.blocks, family.rules == "paper", task.threads
    )
    words = word_keys(finder.letters, finder.central(bundle.positions, offsets), word)
    entropy, held = measures.entropy(spell_out(words, word)), np.zeros(len(words), bool)
    for config, own in zip(family.configs, bundle.groups_of, strict=True):
        held[own[order.contenders(bundle.excess.take(own), entropy.take(own), config.wanted)]] = True
    columns = {
        "word": words,
        "extent": extent,
        "occurrences": bundle.counts.astype(np.int32),
        "blocks": bundle.blocks.astype(np.int32),
        "proximity": proximity,
        "excess": bundle.excess,
        "group": np.cumsum(held, dtype=np.int32) - held,
    }
    for sigma, numbers in enumerate(family.by_sigma):
        inside = np.zeros((len(numbers), len(words)), bool)
        for mask, number in zip(inside, numbers, strict=True):
            mask[bundle.groups_of[number]] = True
        if len(used := np.flatnonzero(inside.any(axis=0))):
            rows = {name: column.take(used, axis=0) for name, column in columns.items()}
            yield Message(stage + 1, (sigma,), Measured(key, rows | {"in": inside.take(used, axis=1).T}))
    if held.any():
        yield Message(stage + 2, key, Held(bundle.positions[np.repeat(held, bundle.counts)], bundle.counts[held]))


def rank(family: Family, stage: int, key: Key, payloads: list[Any], task: Task) -> Iterator[Message]:
    live_blocks = next(payload.live_blocks for payload in payloads if isinstance(payload, Grouped))
    pieces = [payload for payload in payloads if isinstance(payload, Measured)]
    numbers = family.by_sigma[key[0]]
    found = np.zeros(len(numbers), bool)
    for piece in pieces:
        found |= piece.columns["in"].any(axis=0)
    for column in np.flatnonzero(~found):
        task.tell(family.configs[numbers[column]].id, dict.fromkeys(TOTALS, 0))
    if not pieces:
        return
    firsts = offsets_of(np.array([len(piece.columns["group"]) for piece in pieces]))
    rows = {name: np.concatenate([piece.columns.pop(name) for piece in pieces]) for name in list(pieces[0].columns)}
    vocabulary, rows["word"] = sort_words(rows["word"])
    letters = spell_out(vocabulary, family.blocks.word)
    rows["entropy"] = measures.entropy(letters).take(rows["word"])
    ties = order.tie_order(rows["word"], rows["extent"][:, measures.FIRST])
    for column in np.flatnonzero(found):
        config = family.configs[numbers[column]]
        ranking = Ranking(family, config, rows, letters, ties[rows["in"][:, column].take(ties)])
        if config.stored is None:
            ranking.write(task, live_blocks)
        places = ranking.to_store()
        by_piece, offsets = order_by(np.searchsorted(firsts, ranking.order[places], "right") - 1, len(pieces))
        for piece, start, stop in zip(pieces, offsets, offsets[1:], strict=False):
            if len(chosen := places[by_piece[start:stop]]):
                ranked = Ranked(numbers[column], rows["group"][ranking.order[chosen]], (chosen + 1).astype(np.int32))
                yield Message(stage + 1, piece.bundle, ranked)


def store(family: Family, payloads: list[Any], task: Task) -> Iterable[Message]:
    held = next(payload for payload in payloads if isinstance(payload, Held))
    starts, times = offsets_of(held.counts), np.int32(family.blocks.times)
    for number, groups, ranks in sorted(payload for payload in payloads if isinstance(payload, Ranked)):
        counts = held.counts[groups]
        positions = take_runs(held.positions, starts[groups], counts)
        series = positions // times
        time = (positions - series * times) * np.int32(family.encoding.preparation.paa)
        task.write("occurrences", family.configs[number], rank=np.repeat(ranks, counts), series=series, time=time)
    return ()
