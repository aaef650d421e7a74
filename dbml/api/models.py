"""The commands that fit, judge and manage models: train, backtest, assess, models, drift and retrain."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Literal

from annotated_types import Ge, Interval

from dbml.api.calls import Commands, Duration, File, Time, as_duration, as_path, as_time, command, on_dask
from dbml.errors import DbmlError
from dbml.terminal import tracked

if TYPE_CHECKING:
    from dbml.api.backtests import Backtested
    from dbml.api.trainings import Assessed, Trained
    from dbml.drift.checking import Report
    from dbml.drift.retraining import RetrainingResult
    from dbml.models.comparison import Standing
    from dbml.models.management import Promotion, StoredModel

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

type Count = Annotated[int, Ge(1)]
type Natural = Annotated[int, Interval(ge=0, le=2**31)]


class ModelCommands(Commands):
    @command
    def train(
        self,
        *,
        model: str = "xgboost",
        time_limit: Duration | None = None,
        until: Time | None = None,
        dask: str | None = None,
        next_steps: bool = True,
    ) -> Trained:
        """Fit a remaining-time model, export it to ONNX, check it, and promote it if it does best on recent cases.

        Args:
            model: xgboost, forest, lstm, gru, transformer, or auto to search among them.
            time_limit: How long auto may search, before its final fit. Default: 2m.
            until: Use only what was known by then.
            dask (ADDRESS): Do the heavy work on this Dask scheduler's workers.
            next_steps: Also fit and assess the next-step model.

        Examples:
            $ dbml train --until 2024-06-01
            $ dbml train --model auto --time-limit 5m
            >>> db.train(until="2024-06-01").message
        """
        from dbml.api.trainings import Trained
        from dbml.models.training import train
        from dbml.schedules.runs import learn_as_of
        from dbml.structure.counts import count_traces
        from dbml.structure.training import training_alongside

        database, known_until = self.database, as_time(self.database, until)
        limit = None if time_limit is None else as_duration(time_limit)
        alongside = training_alongside(database, known_until) if next_steps else nullcontext()
        with on_dask(database, dask), alongside as finish_next_steps:
            training = train(database, known_until, model=model, time_limit=limit)
            learn_as_of(database, known_until)
            if finish_next_steps:
                count_traces(database)
            return Trained(**vars(training), next_steps=finish_next_steps() if finish_next_steps else None)

    @command
    def backtest(
        self,
        *,
        from_: Time,
        every: Duration,
        to: Time | None = None,
        out: File | None = None,
        report: File | None = None,
        steps: File | None = None,
        forecast: File | None = None,
        alerts: File | None = None,
        model: Sequence[Count] | Count = (),
        dask: str | None = None,
    ) -> Backtested:
        """Replay history with the current model, beside the baselines. No result table changes.

        Args:
            from_: Where the replay starts.
            every (DURATION|event): Score at each multiple of this, or each event.
            to: Where it ends. Default: the last row.
            out (FILE.csv): Write every prediction here.
            report (FILE.html): Write a page of charts here.
            steps (FILE.csv): Write the step forecast of each moment here.
            forecast (FILE.csv): Write the forecast of each moment here.
            alerts (FILE.csv): Write the alerts that would have been raised here, and judge them. None is sent.
            model (ID): Replay this model, not the one in use. Give several to compare them.
            dask (ADDRESS): Do the heavy work on this Dask scheduler's workers.

        Examples:
            $ dbml backtest --from 2024-06-01 --every 1m --out predictions.csv --report report.html
            $ dbml backtest --from 2024-06-01 --every 10m --alerts alerts.csv
            >>> db.backtest(from_="2024-06-01", every="event").overall
        """
        from dbml.api.backtests import backtest_and_replay

        with on_dask(self.database, dask):
            return backtest_and_replay(
                self.database,
                as_time(self.database, from_),
                as_time(self.database, to),
                "event" if every == "event" else as_duration(every),
                [model] if isinstance(model, int) else model,
                out=as_path(out),
                report=as_path(report),
                steps=as_path(steps),
                runs=as_path(forecast),
                alerts=as_path(alerts),
            )

    @command
    def assess(
        self,
        *,
        process: str | None = None,
        model: str = "race",
        leave_out: float | str = 0.2,
        folds: Count | None = None,
        search: bool = False,
        trials: Count = 12,
        seed: Natural = 0,
        out: File | None = None,
        plot: File | None = None,
        promote: bool = False,
    ) -> Assessed:
        """Has a next-step model learned the process? Hold out variants, train, simulate a log, and compare.

        Args:
            process: Needed if there are several.
            model: race, lstm, gru or transformer.
            leave_out (SHARE|one): The variants that each fold holds out.
            folds: Default: 3; with one, up to 200 (10 for a network); in a search, 1.
            search: Rank the model's settings on validation variants.
            trials: How many to rank. A network's grid has 180.
            seed: Picks the folds and the simulation.
            out (FILE.csv): Write each fold's counts by variant.
            plot (FILE.png): Draw the scores, as PNG, SVG or PDF.
            promote: Then fit it for this process, and put it in use.

        Examples:
            $ dbml assess --process orders --plot scores.png
            $ dbml assess --model lstm --leave-out one --folds 5
        """
        from dbml.api.trainings import Assessed
        from dbml.models.output_files import check_output_files
        from dbml.structure.assessment import assess
        from dbml.structure.training import ProcessSettings, train_next_steps

        share, out, plot = _read_share(leave_out), as_path(out), as_path(plot)
        if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
            raise DbmlError(f"{plot}: cannot draw this kind of file. End the name in {', '.join(PLOT_SUFFIXES)}.")
        check_output_files(self.database, out, plot)
        result = assess(
            self.database,
            process,
            model=model,
            leave_out=share,
            folds=folds,
            search=search,
            trials=trials,
            seed=seed,
            out=out,
            track=tracked,
        )
        choice = ProcessSettings(result.process, model, result.settings)
        training = train_next_steps(self.database, reason="Promoted by assess.", choice=choice) if promote else None
        if plot:
            from dbml.structure.plot import write_plot

            write_plot(result, plot)
        return Assessed(**vars(result), training=training)

    @command
    def models(
        self,
        action: Literal["list", "compare", "promote", "rollback"] = "list",
        *ids: Natural,
        task: Literal["remaining_time", "incident_risk", "step_failure", "next_step"] = "remaining_time",
    ) -> list[StoredModel] | list[Standing] | Promotion:
        """List the stored models, compare them on recent cases, promote one, or undo the last promotion.

        Args:
            action ([ACTION]): list, compare, promote or rollback.
            ids ([ID]...): The models to compare, or the one to promote (0: statistics).
            task: Whose promotion to undo, or whose model to take out of use with `promote 0`.

        Examples:
            $ dbml models compare 3 4
            $ dbml models promote 4
            >>> db.models("promote", 4)
        """
        from dbml.models.comparison import compare
        from dbml.models.management import list_models, promote, roll_back

        match action, ids:
            case "list", ():
                return list_models(self.database)
            case "compare", _:
                return compare(self.database, ids)
            case "rollback", ():
                return roll_back(self.database, task)
            case "promote", (model_id,):
                return promote(self.database, model_id or None, task)
            case "promote", _:
                raise DbmlError("Name one model to promote, as in `dbml models promote 4`.")
        raise DbmlError(f"`dbml models {action}` takes no id. To put one model in use, run `dbml models promote ID`.")

    @command
    def drift(self, *, task: str | None = None, as_of: Time | None = None) -> list[Report]:
        """Compare the latest week with those that each model learned from, and say whether training is due.

        It writes to dbml_drift, and trains nothing.

        Args:
            task: remaining_time, incident_risk, step_failure or next_step. Default: all.
            as_of: Check the week that ended then, and record nothing.
        """
        from dbml.drift.checking import check_drift

        return check_drift(self.database, task, as_time(self.database, as_of))

    @command
    def retrain(
        self, *, task: str | None = None, tune: bool | None = None, force: bool = False
    ) -> list[RetrainingResult]:
        """Check each model for drift, then train or tune those that are due. The exit status is 1 if any failed.

        `dbml run` does this by itself. Without it, use a cron line: 0 */6 * * * dbml retrain

        Args:
            task: remaining_time, incident_risk, step_failure or next_step. Default: all.
            tune: Whether a training searches first. Default: as tune_every says.
            force: Train even if nothing calls for it.
        """
        from dbml.drift.retraining import retrain

        return retrain(self.database, task, tune=tune, force=force)


def _read_share(share: float | str) -> float | Literal["one"]:
    try:
        return "one" if share == "one" else float(share)
    except ValueError:
        raise DbmlError(f"--leave-out {share} is not a number. Give a share such as 0.2, or one.") from None
