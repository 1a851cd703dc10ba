"""Ranks one configuration's groups, and writes its rows of `motifs` and `best` and its totals."""

from collections.abc import Mapping

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.kernels import measures, order
from stmotif_spark.analyses.motifs.tables import BEST
from stmotif_spark.arrays import Array, spans
from stmotif_spark.engine.jobs import Config, Task
from stmotif_spark.kernels.significance import p_values
from stmotif_spark.store.tables import AsciiColumn

_ROWS_AT_ONCE = 1 << 20


class Ranking:
    """Arrays here are in rank order, so a group's index is its rank minus one."""

    def __init__(
        self, family: Family, config: Config, groups: Mapping[str, Array], letters: Array, config_rows: Array
    ) -> None:
        """`groups` are the columns of all groups of this σ, and `letters` spell each value of their column `word`.

        `config_rows` are this configuration's rows among them, in the order that breaks ties.
        """
        self.family, self.config, self._extents, self._letters = family, config, groups["extent"], letters
        entropy, occurrences, proximity = (
            groups[name][config_rows] for name in ("entropy", "occurrences", "proximity")
        )
        scores = order.score(entropy, occurrences, proximity, family.rules)
        by_score = order.by_score(scores)
        self.rows = config_rows[by_score]  # each ranked group's row in `groups`
        self.columns = {name: groups[name][self.rows] for name in ("word", "blocks", "excess")} | {
            "rank": np.arange(1, len(config_rows) + 1, dtype=np.int32),
            "entropy": entropy[by_score],
            "occurrences": occurrences[by_score],
            "proximity": proximity[by_score],
            "score": scores[by_score],
        }

    def write(self, task: Task, blocks_with_data: int) -> None:
        for start, stop in spans(len(self.rows), _ROWS_AT_ONCE):
            self._write_rows(task, "motifs", slice(start, stop))
        self._write_rows(task, "best", self._best(BEST))
        words, blocks, occurrences = (self.columns[name] for name in ("word", "blocks", "occurrences"))
        totals = {
            "groups": len(words),
            "occurrences": int(occurrences.sum()),
            "words": int(np.count_nonzero(np.bincount(words))),
            "largest_share": int(blocks.max()) / blocks_with_data,
        }
        reported = order.reported_counts(words, order.is_reported(blocks, occurrences), occurrences)
        task.add_totals(self.config, totals | reported)

    def groups_to_store(self) -> Array:
        """The sorted indices of the groups whose occurrences are asked for and not yet stored."""
        limit = self.config.detail_limit
        to_store = np.full(len(self.rows), limit >= len(self.rows))
        if limit < len(self.rows):
            to_store[self._best(limit)] = True
        to_store[self._best(self.config.stored_detail)] = False
        return np.flatnonzero(to_store)

    def _best(self, limit: float) -> Array:
        return order.top_by_excess(self.columns["excess"], self.columns["entropy"], self.columns["rank"], limit)

    def _write_rows(self, task: Task, table: str, indices: Array | slice) -> None:
        columns = {name: column[indices] for name, column in self.columns.items()}
        extent, words, letters = self._extents.take(self.rows[indices], axis=0), columns.pop("word"), self._letters
        if len(words) < len(letters):  # each row group stores its whole dictionary, so keep only the words in use
            letters, words = letters[words], np.arange(len(words))
        times, paa = self.family.blocks.times, self.family.encoding.preparation.paa
        noise = self.family.noise_excess.get(self.config.id)
        task.write(
            table,
            self.config,
            **columns,
            motif=AsciiColumn(words, letters + np.uint8(ord("a"))),
            series_min=extent[:, measures.FIRST] // times,
            series_max=extent[:, measures.LAST] // times,
            time_min=extent[:, measures.TIME_MIN] * paa,
            time_max=extent[:, measures.TIME_MAX] * paa,
            p_value=None if noise is None else p_values(columns["excess"], noise),
        )
