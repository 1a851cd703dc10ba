"""Says in words what a p-value means."""

from collections.abc import Iterable

import pandas as pd

STANDS_OUT, TYPICAL, NOT_TESTED = "stands out", "typical", "not tested"
NULL_IN_WORDS = "random fields with the data's own correlations"

_LEVEL = 0.05
_MIN_SURROGATES = 19  # with fewer, no p-value can reach the level


def significance(p_values: Iterable[float], surrogates: Iterable[int | None]) -> "pd.api.extensions.ExtensionArray":
    """For each finding, whether it stands out from random fields with the data's own correlations."""
    words = [
        NOT_TESTED if pd.isna(p) or (count or 0) < _MIN_SURROGATES else STANDS_OUT if p <= _LEVEL else TYPICAL
        for p, count in zip(p_values, surrogates, strict=False)
    ]
    return pd.array(words, "str")
