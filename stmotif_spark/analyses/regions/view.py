"""How regions are listed and drawn. A finding is a rotated component, and its members are whole series."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import Row, natural
from stmotif_spark.errors import UserError
from stmotif_spark.keys.kinds import numbers_in
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.page_data import pack_image
from stmotif_spark.report.scene import Image
from stmotif_spark.report.view import PagePart
from stmotif_spark.store.reader import InputUnavailable

_MAX_SCALES, _MAX_TIMES = 64, 1500  # in the picture of a scalogram
_EXPLANATION = (
    "A region is a set of places whose variability, at these time scales, comes and goes together. A place may be in "
    "several regions, or in none. It is left out if it has too many gaps, or never varies."
)
_SECTIONS = (
    (
        "scales",
        "Regions at each range of scales",
        "Each map has regions of its own: one colour on two maps does not mean that they are related.",
    ),
    (
        "scalograms",
        "Scalograms",
        "How strongly the most typical series of the first regions vary, at each time and time scale.",
    ),
)


class Scalogram(NamedTuple):
    label: str
    scales: list[int]
    every: int  # the step between the times that it shows
    power: Array  # (scales, times), with NaN outside the cone of influence
    variance: list[float]  # the mean power at each scale


class RegionsView(FieldView):
    orders = ("variance",)
    id_columns = ("component",)
    columns = ("component", "variance", "members")
    charted_totals = ("regions", "members")
    finds_whole_series, max_drawn = True, 40
    noun = "region"

    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        components = self.store.frame("components", [config["config_id"]]).sort_values("component")[:n]
        return components.assign(
            name=[f"region {number}" for number in components["component"]], list="Regions, by variance"
        )

    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        loadings = self.store.frame("loadings", [config["config_id"]], ["component", "series", "loading", "member"])
        loadings["finding"] = pd.Index(findings["component"]).get_indexer(loadings["component"])
        return loadings.loc[loadings["member"] & (loadings["finding"] >= 0), ["finding", "series", "loading"]]

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        if none := [config for config in configs if config["beats_chance"] and not config["regions"]]:
            yield (
                f"In {len(none):,} of {len(configs):,} configurations no series vary together more than independent "
                "ones would, so there are no regions."
            )
        for total, reason in (
            ("series_with_gaps", "more of their values are missing than `gaps` allows"),
            ("series_flat", "they do not vary"),
        ):
            if count := max(config[total] for config in configs):
                yield f"{count:,} series are left out: {reason}."

    def drawn_findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        """The first `n` components that have a member."""
        return self.findings(config, config["series_used"], by).query("members > 0")[:n]

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        return ["a set of places that vary together", f"{finding['variance']:.1%} of the data's variation"]

    def belief(self, config: Row) -> str:
        if config["beats_chance"]:
            return "The places of each region agree more than the best such group of independent series would."
        return super().belief(config)

    def left_out(self, config: Row) -> Array:
        used = self.store.frame("loadings", [config["config_id"]], ["series"])["series"].to_numpy()
        return np.setdiff1d(np.arange(self.labels.series.num_rows if len(used) else 0), used)

    def scalogram(self, config: Row, series: int) -> Scalogram:
        """One series' scalogram, from scale 1 to the largest that was run."""
        from stmotif_spark.analyses.regions.kernels.wavelets import CONE, scalograms

        if series not in range(self.labels.series.num_rows):
            raise UserError(
                f"there is no series {series}. Give a label, or a number below {self.labels.series.num_rows}."
            )
        largest = max(numbers_in(row["scales"])[-1] for row in self.configs.for_listings({}))
        scales, every = range(1, largest + 1, -(-largest // _MAX_SCALES)), -(-self.labels.shape[0] // _MAX_TIMES)
        values = self.preparation(config).rows(self.values(config["variable"]), series, series + 1)
        power, variance = [], []
        for scale, inside in zip(scales, scalograms(values, scales), strict=True):
            power.append(np.pad(inside[0], CONE * scale, constant_values=np.nan)[::every])
            variance.append(float(inside.mean()))
        return Scalogram(self.labels.series["label"][series].as_py(), list(scales), every, np.array(power), variance)

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        first_of_scales = {row["scales"]: row["config_id"] for row in reversed(configs)}
        maps = [first_of_scales[scales] for scales in sorted(first_of_scales, key=natural)]
        script = (resources.files(__package__) / "page.js").read_text("utf-8")
        return PagePart(
            _EXPLANATION, _SECTIONS, {"maps": maps, "scalograms": self._packed_scalograms(configs[0])}, script
        )

    def _packed_scalograms(self, config: Row) -> list[dict[str, object]]:
        """Those of the most typical series of each of the first four regions."""
        members = self.members(config, self.findings(config, 4, self.orders[0]))
        typical = members.sort_values("loading").drop_duplicates("finding", keep="last").sort_values("finding")
        try:
            found = [self.scalogram(config, series) for series in typical["series"].tolist() or [0]]
        except InputUnavailable:
            return []
        images = (Image(one.power, 0, float(np.nanquantile(one.power, 0.995)) or 1, "power") for one in found)
        return [one._asdict() | {"power": pack_image(image)} for one, image in zip(found, images, strict=True)]
