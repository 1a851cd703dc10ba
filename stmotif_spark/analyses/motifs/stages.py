"""The stages of a family's job, and the messages between them.

Stage   One call takes       and does this
count   a range of blocks    finds their local motifs, and sends them on by bucket of words
group   a bucket of words    joins local motifs into groups, measures them in bundles, and sends their rows on by σ
rank    the rows of one σ    for each κ, writes `motifs` and `best`, and sends the ranks back to each bundle
store   a bundle             writes `occurrences`

A word that fills the data is more than one task's work. Its further bundles are then measured by other tasks during
the stage `rank`, and ranking and storing each wait one stage. Other families do not wait.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from stmotif_spark.analyses.motifs.family import Family, needs_groups
from stmotif_spark.analyses.motifs.finders import finder_of
from stmotif_spark.analyses.motifs.groups import Bundle, Groups
from stmotif_spark.analyses.motifs.kernels import measures, order
from stmotif_spark.analyses.motifs.ranking import Ranking
from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.engine.jobs import Message, MessageKey, Task
from stmotif_spark.kernels.csa.local_motifs import LocalMotifs
from stmotif_spark.kernels.csa.runs import counting_sort, take_runs
from stmotif_spark.kernels.csa.words import sort_words, spell_out

COUNT_STAGE, GROUP_STAGE, RANK_STAGE = range(3)

LOCAL_BUNDLES = 16  # that a grouping task measures itself. That takes a few seconds, about as long as sending them


class BucketDone(NamedTuple):
    """Each bucket sends this to each σ, even if it has no groups."""

    blocks_with_data: int
    has_unmeasured_bundles: bool


class GroupRows(NamedTuple):
    """The measured groups of one σ in one bundle. All its κ share a message, as their groups are alike."""

    bundle: MessageKey
    # `group` is its index in the bundle's `Occurrences`. `in_config` has a column for each κ.
    columns: dict[str, Array]


class Occurrences(NamedTuple):
    """The occurrences of those groups of a bundle that some configuration may store. They wait for their ranks."""

    positions: Array
    counts: Array


class Ranks(NamedTuple):
    """The groups of a bundle whose occurrences one configuration stores."""

    config: int  # its index in the family
    groups: Array  # their indices in the bundle's `Occurrences`, in rank order
    ranks: Array


def run_stage(
    family: Family, stage: int, key: MessageKey, payloads: list[Any], task: Task, is_last: bool
) -> Iterable[Message]:
    """After the first two stages, the type of the payloads says what is to be done."""
    if stage == COUNT_STAGE:
        return count(family, key, task)
    if stage == GROUP_STAGE:
        return group(family, key, payloads, task)
    types = set(map(type, payloads))
    if Bundle in types:
        return measure(family, stage, key, payloads[0], task)
    if Ranks in types:
        return store(family, payloads, task)
    must_wait = stage == RANK_STAGE and any(isinstance(p, BucketDone) and p.has_unmeasured_bundles for p in payloads)
    if BucketDone in types and not must_wait:
        return rank(family, stage, key, payloads, task)
    # These wait one more stage. In the last stage they are occurrences that no configuration stores.
    return [] if is_last else [Message(stage + 1, key, payload) for payload in payloads]


def count(family: Family, key: MessageKey, task: Task) -> Iterator[Message]:
    finder = finder_of(family, task.tiles)
    local = finder.local_motifs(*task.part_range(family.blocks.total, key))
    for bucket, part in enumerate(local.split(task.parts if finder.can_split_by_key else 1)):
        yield Message(GROUP_STAGE, (bucket,), (key, part))


def group(
    family: Family, key: MessageKey, parts: list[tuple[MessageKey, LocalMotifs]], task: Task
) -> Iterator[Message]:
    local = LocalMotifs.join([part for _, part in sorted(parts, key=lambda sent: sent[0])])
    parts.clear()
    has_unmeasured = False
    for number, bundle in enumerate(Groups(finder_of(family, task.tiles), local).bundles(task.size)):
        if number < LOCAL_BUNDLES:
            yield from measure(family, GROUP_STAGE, (*key, number), bundle, task)
        else:
            has_unmeasured = True
            yield Message(RANK_STAGE, (*key, number), bundle)
    for sigma_index in range(len(family.by_sigma)):
        yield Message(RANK_STAGE, (sigma_index,), BucketDone(local.blocks, has_unmeasured))


def measure(family: Family, stage: int, key: MessageKey, bundle: Bundle, task: Task) -> Iterator[Message]:
    offsets = offsets_of(bundle.counts)
    extent, proximity = measures.extent_and_proximity(
        bundle.positions, offsets, family.blocks, family.rules == "paper", task.threads
    )
    words = finder_of(family, task.tiles).group_words(bundle.keys, bundle.positions, offsets)
    entropy, may_be_stored = measures.entropy(spell_out(words, family.blocks.word)), np.zeros(len(words), bool)
    for config, groups in zip(family.configs, bundle.groups_by_config, strict=True):
        if config.needs("occurrences"):
            is_candidate = order.top_excess_mask(bundle.excess.take(groups), entropy.take(groups), config.detail_limit)
            may_be_stored[groups[is_candidate]] = True
    columns = {
        "word": words,
        "extent": extent,
        "occurrences": bundle.counts.astype(np.int32),
        "blocks": bundle.blocks.astype(np.int32),
        "proximity": proximity,
        "excess": bundle.excess,
        "group": np.cumsum(may_be_stored, dtype=np.int32) - may_be_stored,
    }
    for sigma_index, config_indices in enumerate(family.by_sigma):
        in_config = np.zeros((len(config_indices), len(words)), bool)
        for mask, index in zip(in_config, config_indices, strict=True):
            mask[bundle.groups_by_config[index]] = True
        if len(used := np.flatnonzero(in_config.any(axis=0))):
            rows = {name: column.take(used, axis=0) for name, column in columns.items()}
            yield Message(
                stage + 1, (sigma_index,), GroupRows(key, rows | {"in_config": in_config.take(used, axis=1).T})
            )
    if may_be_stored.any():
        positions = bundle.positions[np.repeat(may_be_stored, bundle.counts)]
        yield Message(stage + 2, key, Occurrences(positions, bundle.counts[may_be_stored]))


def rank(family: Family, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterator[Message]:
    blocks_with_data = next(payload.blocks_with_data for payload in payloads if isinstance(payload, BucketDone))
    if not (pieces := [payload for payload in payloads if isinstance(payload, GroupRows)]):
        return
    has_groups = np.any([piece.columns["in_config"].any(axis=0) for piece in pieces], axis=0)
    piece_offsets = offsets_of(np.array([len(piece.columns["group"]) for piece in pieces]))
    groups = {name: np.concatenate([piece.columns.pop(name) for piece in pieces]) for name in list(pieces[0].columns)}
    vocabulary, groups["word"] = sort_words(groups["word"])
    letters = spell_out(vocabulary, family.blocks.word)
    groups["entropy"] = measures.entropy(letters).take(groups["word"])
    tie_order = order.tie_order(groups["word"], groups["extent"][:, measures.FIRST])
    for column in np.flatnonzero(has_groups):
        config = family.configs[index := family.by_sigma[key[0]][column]]
        ranking = Ranking(family, config, groups, letters, tie_order[groups["in_config"][:, column].take(tie_order)])
        if needs_groups(config):
            ranking.write(task, blocks_with_data)
        if not config.needs("occurrences"):
            continue
        to_store = ranking.groups_to_store()
        by_piece, offsets = counting_sort(
            np.searchsorted(piece_offsets, ranking.rows[to_store], "right") - 1, len(pieces)
        )
        for piece, start, stop in zip(pieces, offsets, offsets[1:], strict=False):
            if len(chosen := to_store[by_piece[start:stop]]):
                ranks = Ranks(index, groups["group"][ranking.rows[chosen]], (chosen + 1).astype(np.int32))
                yield Message(stage + 1, piece.bundle, ranks)


def store(family: Family, payloads: list[Any], task: Task) -> Iterable[Message]:
    occurrences = next(payload for payload in payloads if isinstance(payload, Occurrences))
    starts, times = offsets_of(occurrences.counts), np.int32(family.blocks.times)
    for index, groups, ranks in sorted(payload for payload in payloads if isinstance(payload, Ranks)):
        counts = occurrences.counts[groups]
        positions = take_runs(occurrences.positions, starts[groups], counts)
        series = positions // times
        time = (positions - series * times) * np.int32(family.encoding.preparation.paa)
        task.write("occurrences", family.configs[index], rank=np.repeat(ranks, counts), series=series, time=time)
    return ()
