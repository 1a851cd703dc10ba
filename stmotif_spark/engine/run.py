"""One run of a sweep into its output folder: find what is missing, plan it, run it and commit it."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from stmotif_spark.compiled import compile_once
from stmotif_spark.data.inputs import Input
from stmotif_spark.engine.analysis import Facts
from stmotif_spark.engine.cost import check_room, estimate_bytes, warn_if_costly
from stmotif_spark.engine.in_memory import warm_up_kernels
from stmotif_spark.engine.jobs import Config, Plan
from stmotif_spark.engine.resume import Survey, prepare_folder, survey_folder
from stmotif_spark.engine.run_record import RunRecord, restore_facts
from stmotif_spark.engine.runner import Runner, ShowProgress
from stmotif_spark.engine.steps import Step, run_steps
from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.errors import RunError, UserError, cause_of
from stmotif_spark.storage import redact
from stmotif_spark.store.folder import Folder
from stmotif_spark.store.input_memory import remember_input
from stmotif_spark.store.parquet import Damaged
from stmotif_spark.store.repair import delete_staged
from stmotif_spark.store.writer import Writer, writing_to

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    config_ids: set[str]  # all that the sweep asks for
    computed: int
    seconds: float


def run_sweep(
    sweep: Sweep, data: Input, make_runner: Callable[[], Runner], show_progress: ShowProgress | None = None
) -> Outcome:
    """If the folder has everything already, it starts no runner and deletes nothing from the tables."""
    started, facts = time.perf_counter(), Facts()
    if sweep.skipped:
        log.warning("%s", sweep.describe_skipped())
    configs = sweep.configs(data, facts)
    ids, computed = {config.id for config in configs}, 0
    try:
        survey = survey_folder(sweep, configs, data)
        if survey.needs_writing:
            computed = _add_to_folder(sweep, configs, data, facts, survey, make_runner, show_progress, started)
        folder = Folder(sweep.output)
        remember_input(folder, sweep.source)
        if not computed:
            with suppress(OSError):  # the folder may be read-only
                _record_request(folder, ids, survey.stored_ids)
                restore_facts(folder, sweep, facts)
                _clear_staging(folder)
    except OSError as error:
        raise RunError(redact(f"cannot write to {sweep.output}: {cause_of(error)}")) from None
    return Outcome(ids, computed, time.perf_counter() - started)


def _add_to_folder(
    sweep: Sweep,
    configs: list[Config],
    data: Input,
    facts: Facts,
    survey: Survey,
    make_runner: Callable[[], Runner],
    show_progress: ShowProgress | None,
    started: float,
) -> int:
    """Returns how many configurations it computed."""
    analysis = sweep.analysis
    with ExitStack() as stack:
        writer = stack.enter_context(writing_to(sweep.output, [*analysis.schemas, *analysis.input_type.label_tables]))
        # Spark starts in the background while the driver plans. A new folder is written only if the results will fit.
        runner = stack.enter_context(make_runner()) if survey.missing else None
        plan = _plan(sweep, survey.missing, data, facts, survey.copy_bytes) if survey.missing else None
        missing, schemas = prepare_folder(writer, sweep, configs, data)
        if not missing:
            return 0
        _record_request(writer.folder, {config.id for config in configs}, survey.stored_ids)
        if runner is None or plan is None or missing != survey.missing:  # the folder changed before we had the lease
            runner, plan = runner or stack.enter_context(make_runner()), _plan(sweep, missing, data, facts, 0)
        log.info(f"Running {len(missing):,} of {len(configs):,} configurations.")
        facts["notes"] = list(plan.notes)
        for note in plan.notes:
            log.warning("%s", note)
        if not runner.in_process and (example := analysis.warm_up(missing)):
            compile_once(repr((analysis.name, example[0])), partial(warm_up_kernels, analysis, *example))
        record = RunRecord(writer, sweep, facts, started)
        runner.share(plan.arrays, lambda: writer.folder.staging / writer.new_step())
        task_size, staging = sweep.options["task_size"], writer.folder.staging
        steps = run_steps(plan.jobs, runner, schemas, task_size, staging, writer.new_step, show_progress)
        commit = partial(_commit, writer, record, sweep, schemas, runner.cores)
        _commit_each(steps, commit, len(missing), log_progress=show_progress is None)
    return len(missing)


def _clear_staging(folder: Folder) -> None:
    """A run that died after its last commit has left files there. On an object store, the lease would mean a wait."""
    if folder.location.on_disk and folder.staging.entries():
        with suppress(UserError, RunError), writing_to(folder.location, ()) as writer:  # another run may be using them
            delete_staged(writer)


def _plan(sweep: Sweep, configs: list[Config], data: Input, facts: Facts, copy_bytes: int) -> Plan:
    plan = sweep.plan(configs, data, facts)
    check_room(sweep.output, estimate_bytes(sweep.analysis.tables, plan.estimate_rows()) + copy_bytes)
    warn_if_costly(plan, sweep.options["task_size"])
    return plan


def _record_request(folder: Folder, ids: set[str], stored_ids: set[str]) -> None:
    """Listings show what the latest sweep asked for. A folder with no such record shows all that it has."""
    try:
        is_current = ids == (folder.latest_request() or stored_ids)
    except Damaged:
        is_current = False
    if not is_current:
        folder.set_latest_request(ids)


def _commit_each(steps: Iterator[Step], commit: Callable[[Step], None], total: int, log_progress: bool) -> None:
    """Commit each step on another thread, while the next one runs."""
    done = 0

    def commit_and_count(step: Step) -> None:
        nonlocal done
        commit(step)
        done += len(step.finished)
        if log_progress and step.finished:
            log.info(f"{done:,} of {total:,} configurations committed.")

    try:
        with ThreadPoolExecutor(1) as committer:
            committing = committer.submit(lambda: None)
            try:
                for step in steps:
                    committing.result()
                    committing = committer.submit(commit_and_count, step)
            finally:
                committing.result()
    except RunError as error:
        kept = f"\nThe {done:,} configurations that had finished are kept: run again to resume." if done else ""
        raise RunError(f"{error}{kept}") from error.__cause__


def _commit(
    writer: Writer, record: RunRecord, sweep: Sweep, schemas: Mapping[str, pa.Schema], cores: int, step: Step
) -> None:
    if step.finished:
        contents = {table: _detail_limits(step.finished, table) for table in sweep.analysis.tables}
        rows = step.new_rows(schemas["configs"], sweep.analysis.totals.names)
        continued = {config.id: config.stored_detail for config in step.finished if config.stored_detail}
        by_table = {sweep.analysis.detail_table: continued} if sweep.analysis.detail_table else {}
        writer.commit(step.name, step.result.outputs, rows, contents, by_table)
    record.add(step, cores)


def _detail_limits(configs: Collection[Config], table: str) -> dict[str, float]:
    return {config.id: config.detail_limit for config in configs if config.needs(table)}
