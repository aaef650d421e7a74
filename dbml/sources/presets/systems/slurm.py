"""Slurm: what sacct prints, with or without -P."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.presets.cells import Cells, choose, has, is_any, matches
from dbml.sources.presets.preset import Preset

EXPORT = "sacct -P -o JobID,JobName,State,Start,End"


class Slurm(Preset):
    title = "Slurm"
    needs = ("JobID JobIDRaw", "JobName", "State", "Start Elapsed ElapsedRaw AllocCPUS")
    statuses: ClassVar = {
        "error": "boot_fail deadline node_fail out_of_memory out_of_me preempted special_exit requeued "
        "requeue_hold requeue_fed launch_failed reconfig_fail bf dl f nf oom pr rq to",
        "cancelled": "ca",
        "complete": "cd",
        "start": "suspended resizing completing configuring signaling stage_out stopped power_up_node "
        "update_db r s rs cg cf",
        "skipped": "revoked expediting resv_del_hold pd rv",
    }

    @classmethod
    def fits(cls, names: Collection[str]) -> bool:
        """Any log may have a job's id, name, state and start."""
        own = {"jobidraw", "partition", "account", "alloccpus", "exitcode", "elapsed", "elapsedraw", "submit", "end"}
        return super().fits(names) and not own.isdisjoint(names) and {"step", "stepname", "task"}.isdisjoint(names)

    def together(self, cells: Cells) -> pa.Array:
        return pc.list_element(pc.split_pattern(cells["JobID JobIDRaw"].fill_null(""), ".", max_splits=1), 0)

    def rows(self, cells: Cells) -> list[pa.Table]:
        ids, jobs, names = cells["JobID JobIDRaw"], self.together(cells), cells["JobName"]
        if "Start" not in cells or "End Elapsed ElapsedRaw" not in cells:
            raise DbmlError(f"it is from Slurm, but has no Start or no End. Export it again with: {EXPORT}")
        is_job = ~matches(ids, r"\.")
        started, ended = (choose(~is_any(cells[name], "Unknown", "None"), cells[name]) for name in ("Start", "End"))
        if (has(started) & (matches(jobs, r"\+$") | (is_job & matches(names, r"^.{9}\+$")))).any():
            raise DbmlError(f"sacct cut some ids or names short, and ended them with +. Export it again with: {EXPORT}")
        # As in "CANCELLED by 123", and "CANCELLED+" where that did not fit.
        states = pc.replace_substring_regex(cells["State"], r"( by .*|\+)$", "")
        status = self.meanings(states, closes=is_job & ~matches(states, "^(REQUEUE|RQ)"))

        finished = (
            cells.rows(is_any(status, "case_end"), job=jobs, start=started).group_by(["job", "start"]).aggregate([])
        )
        if len(finished) > 2 * len(finished["job"].unique()) and not self.options.preset:
            raise DbmlError(
                "it has Slurm's columns, but its job ids finish again and again. Give --preset slurm or --preset none."
            )

        # sacct prints a job before its steps, and a requeued job more than once.
        job_rows = np.maximum.accumulate(np.where(is_job, np.arange(len(cells)), 0))
        anywhere = pc.index_in(jobs, choose(is_job, jobs))
        job_rows = pc.if_else(pc.and_(pc.equal(jobs, jobs.take(job_rows)), is_job[job_rows]), job_rows, anywhere)
        # A step that ended after its job would reopen it.
        job_end = ended.take(job_rows)
        ended = choose(has(job_end) & (self.ms(ended) > self.ms(job_end)), job_end, ended)

        # Before 23.02, a job that was cancelled in the queue has that moment as its start.
        was_queued = is_job & matches(states, "^CA") & (self.ms(started) == self.ms(ended))
        # .batch, .extern and .interactive span the whole job.
        is_wanted = (is_job | matches(ids, r"\.\d+")) & ~is_any(status, "skipped") & ~was_queued
        steps = pc.binary_join_element_wise(pc.replace_substring_regex(ids, r"^[^.]*", ""), names.fill_null(""), " ")
        return [
            cells.rows(
                is_wanted & (has(started) | is_any(status, "case_end")),
                process=names.take(job_rows),
                case_id=choose(has(ids), jobs),
                activity=choose(~is_job, steps),
                started_at=started,
                ended_at=ended,
                duration=None if "End" in cells else cells["ElapsedRaw Elapsed"],
                status=status,
                partition=cells["Partition"],
            )
        ]
