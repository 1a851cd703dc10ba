"""F1 against noise, with parameters chosen on seeds 0–3 and reported on seeds 100–107; it redraws the docs' chart"""

import ast

import pandas as pd
import yaml
from matplotlib.figure import Figure

import stmotif_spark as stm
from benchmarks.measure import ROOT, SHARED, heading, row
from stmotif_spark.analyses import ANALYSES
from stmotif_spark.report.scene import COLOURS

NOISES = (0.1, 0.3, 0.5, 0.7, 1.0, 1.4)


def load(name):
    return yaml.safe_load((ROOT / f"sweeps/benchmarks/{name}.yaml").read_text())


def curves(analysis, run, spec, grids, name_of):
    def scored(grids, noise, seeds):
        made = [stm.generate(**spec | {"noise": noise, "seed": seed}) for seed in seeds]
        scores = pd.concat(run(values, **grid).score(truth) for values, truth in made for grid in grids)
        return scores.assign(name=scores.apply(name_of, axis=1), f1=scores.groupby("config_id").f1.transform("mean"))

    found = {}
    for noise in NOISES:
        best = scored(grids, noise, range(4)).sort_values("f1", ascending=False, kind="stable").drop_duplicates("name")
        chosen = [
            {key.name: config[key.name] for key in ANALYSES[analysis].keys if pd.notna(config[key.name])}
            for config in best.to_dict("records")
        ]
        found[noise] = scored(chosen, noise, range(100, 108)).groupby("name").f1.first()
    table = pd.DataFrame(found)
    heading("Noise", *map(str, NOISES))
    for name, f1_by_noise in table.iterrows():
        row(name, *(f"{f1:.2f}" for f1 in f1_by_noise))
    print()
    return table


def muscle():
    labels = pd.read_csv(SHARED / "data/muscle_activation_gt.csv").iloc[0]
    rows = [(name, 0, a, b - a) for name in ("recovery", "activation") for a, b in ast.literal_eval(labels[name])]
    truth, data = (
        pd.DataFrame(rows, columns=["motif", "series", "time", "length"]),
        stm.read(SHARED / "data/muscle_activation.csv"),
    )
    grids = [
        {"method": ["stomp", "setfinder"], "window": 300},
        {"method": ["panmp", "valmod", "motiflets"], "window": "250-350", "length_step": 50},
    ]
    scores = pd.concat(stm.sets(data, sets=2, **grid).score(truth) for grid in grids)
    heading("Muscle activation, default keys", "Precision", "Recall", "F1")
    for scored in scores.sort_values("f1", ascending=False).itertuples():
        row(scored.method, *(f"{n:.2f}" for n in (scored.precision, scored.recall, scored.f1)))


def main():
    tables = {
        "Finders, in a field": curves(
            "motifs",
            stm.discover,
            load("field"),
            load("finders")["grid"],
            lambda c: "traditional" if c.sb == 1 else c.finder,
        ),
        "Methods, in one series": curves("sets", stm.sets, load("series"), load("methods")["grid"], lambda c: c.method),
    }
    figure = Figure((9, 3.2), layout="constrained")
    for panel, (title, table) in zip(figure.subplots(1, 2), tables.items(), strict=True):
        table.T.plot(
            ax=panel, color=COLOURS, style=["o-", "s-", "^-", "D-", "v-"][: len(table)], title=title, ylim=(-0.03, 1.03)
        )
        panel.set(xlabel="noise, relative to the motifs' standard deviation", ylabel="F1")
        panel.legend(frameon=False)
    figure.savefig(ROOT / "docs/accuracy.png", dpi=100)
    muscle()
