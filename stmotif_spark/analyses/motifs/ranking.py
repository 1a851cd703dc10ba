"""One configuration's groups in order, and its rows of `motifs`, `best` and `configs`."""

from collections.abc import Mapping

import numpy as np

from stmotif_spark.analyses.motifs.family import BEST, Family
from stmotif_spark.analyses.motifs.kernels import measures, order
from stmotif_spark.analyses.motifs.significance import p_values
from stmotif_spark.arrays import Array, spans
from stmotif_spark.engine.analysis import Config, Task
from stmotif_spark.store.tables import Words

_ROWS = 1 << 20  # written at once


class Ranking:
    """A *place* is a rank less one."""

    def __init__(self, family: Family, config: Config, rows: Mapping[str, Array], letters: Array, own: Array) -> None:
        """`own` are the configuration's among `rows`, in the order that settles ties. `letters` spell each `word`."""
        self.family, self.config, self.rows, self.letters = family, config, rows, letters
        entropy, occurrences, proximity = (rows[name][own] for name in ("entropy", "occurrences", "proximity"))
        scores = order.score(entropy, occurrences, proximity, family.rules)
        by_score = order.by_score(scores)
        self.order = own[by_score]  # the row at each place
        self.columns = {name: rows[name][self.order] for name in ("word", "blocks", "excess")} | {
            "rank": np.arange(1, len(own) + 1, dtype=np.int32),
            "entropy": entropy[by_score],
            "occurrences": occurrences[by_score],
            "proximity": proximity[by_score],
            "score": scores[by_score],
        }

    def write(self, task: Task, live_blocks: int) -> None:
        for start, stop in spans(len(self.order), _ROWS):
            self._write_rows(task, "motifs", slice(start, stop))
        self._write_rows(task, "best", self._leaders(BEST))
        words, blocks, occurrences = (self.columns[name] for name in ("word", "blocks", "occurrences"))
        totals = {
            "groups": len(words),
            "occurrences": int(occurrences.sum()),
            "words": int(np.count_nonzero(np.bincount(words))),
            "largest_share": int(blocks.max()) / live_blocks,
        }
        task.tell(
            self.config.id, totals | order.reported_counts(words, order.is_reported(blocks, occurrences), occurrences)
        )

    def to_store(self) -> Array:
        """The rising places of the groups whose occurrences are wanted, and not yet stored."""
        wanted = np.full(len(self.order), self.config.wanted >= len(self.order))
        if self.config.wanted < len(self.order):
            wanted[self._leaders(self.config.wanted)] = True
        wanted[self._leaders(self.config.stored or 0)] = False
        return np.flatnonzero(wanted)

    def _leaders(self, most: float) -> Array:
        return order.leaders(self.columns["excess"], self.columns["entropy"], self.columns["rank"], most)

    def _write_rows(self, task: Task, table: str, places: Array | slice) -> None:
        columns = {name: column[places] for name, column in self.columns.items()}
        extent, words, letters = self.rows["extent"].take(self.order[places], axis=0), columns.pop("word"), self.letters
        if len(words) < len(letters):  # each row group repeats its whole dictionary
            letters, words = letters[words], np.arange(len(words))
        times, paa = self.family.blocks.times, self.family.encoding.preparation.paa
        task.write(
            table,
            self.config,
            **columns,
            motif=Words(words, letters + np.uint8(ord("a"))),
            series_min=extent[:, measures.FIRST] // times,
            series_max=extent[:, measures.LAST] // times,
            time_min=extent[:, measures.TIME_MIN] * paa,
            time_max=extent[:, measures.TIME_MAX] * paa,
            p_value=p_values(columns["excess"], task.prelude[self.config.id]) if self.config["surrogates"] else None,
        )
