"""Runs a sweep in this process and keeps its results in memory, for calls such as `stm.discover`."""

from collections.abc import Mapping

import pyarrow as pa

from stmotif_spark.data.inputs import Input
from stmotif_spark.engine.analysis import Facts
from stmotif_spark.engine.cost import warn_if_costly
from stmotif_spark.engine.runner import ThreadRunner
from stmotif_spark.engine.steps import run_steps
from stmotif_spark.engine.sweep_file import TASK_SIZE, AnyAnalysis, Sweep, read_sweep
from stmotif_spark.keys.document import Document
from stmotif_spark.store.reader import MemoryStore


def warm_up_kernels(analysis: AnyAnalysis, grid: Mapping[str, object], data: object) -> None:
    """Compile the kernels that this grid uses. The tasks are tiny, so that the code between stages runs too."""
    sweep = sweep_of(analysis, {**grid, "task_size": 256})
    compute(sweep, analysis.input_type.reader(sweep.source, data))


def sweep_of(analysis: AnyAnalysis, keys: Mapping[str, object]) -> Sweep:
    """A sweep with no input or output, from its grid keys and top-level keys together, or with a `grid`."""
    top_level = {key.name for key in (*analysis.options, TASK_SIZE)}
    content = {name: value for name, value in keys.items() if name in top_level}
    content["grid"] = keys.get("grid") or {name: value for name, value in keys.items() if name not in top_level}
    return read_sweep(Document(content), {analysis.name: analysis}, in_memory=True)


def compute(sweep: Sweep, data: Input) -> MemoryStore:
    analysis, schemas = sweep.analysis, sweep.analysis.schemas
    facts: Facts = {}
    plan = sweep.plan(sweep.configs(data, facts), data, facts)
    warn_if_costly(plan, sweep.options["task_size"])
    facts["notes"] = list(plan.notes)
    with ThreadRunner() as runner:
        runner.share(plan.arrays)
        steps = list(run_steps(plan.jobs, runner, schemas, sweep.options["task_size"]))
    configs = pa.concat_tables(step.new_rows(schemas["configs"], analysis.totals.names) for step in steps)
    pieces = [piece for step in steps for piece in step.result.outputs]
    return MemoryStore(analysis.name, schemas, data, configs, pieces, facts, analysis.detail_limit(sweep.options))
