"""The command that asks whether a next-step model has learned a process."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl, open_database
from dbml.cli.output import counted, figure, print_json, print_table, say
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.structure.assessment import Assessment, Spread

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
BAR_WIDTH = 30


def assess(
    process: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if there are several.")] = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="race, lstm, gru or transformer.")] = "race",
    leave_out: Annotated[str, typer.Option(metavar="SHARE|one", help="The variants that each fold holds out.")] = "0.2",
    folds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Default: 3; with one, up to 200 (10 for a network); with --search, 1."),
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="Rank the model's settings on validation variants.")] = False,
    trials: Annotated[int, typer.Option(metavar="N", min=1, help="How many to rank. A network's grid has 180.")] = 12,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**31, help="Picks the folds and the simulation.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write each fold's counts by variant.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the scores, as PNG, SVG or PDF.")] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="Then fit it for this process, and put it in use.")
    ] = False,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Has a next-step model learned the process? Hold out variants, train, simulate a log, and compare.

    Examples: dbml assess --process orders --plot scores.png; dbml assess --model lstm --leave-out one --folds 5
    """
    from dbml.models.output_files import check_output_files
    from dbml.structure.assessment import assess as assess_process
    from dbml.structure.training import Choice, train_next_steps

    share = _read_share(leave_out)
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise DbmlError(f"{plot}: cannot draw this kind of file. End the name in {', '.join(PLOT_SUFFIXES)}.")
    with open_database(db, config) as database:
        check_output_files(database, out, plot)
        result = assess_process(
            database,
            process,
            model=model,
            leave_out=share,
            folds=folds,
            search=search,
            trials=trials,
            seed=seed,
            out=out,
            track=_track,
        )
        choice = Choice(result.process, model, result.settings)
        training = train_next_steps(database, reason="Promoted by assess.", choice=choice) if promote else None
    if plot:
        from dbml.structure.plot import write_plot

        write_plot(result, plot)
    if as_json:
        print_json({**vars(result), "training": training})
        return
    _print(result)
    say(training.message if training else "Nothing was stored: `dbml train` or --promote puts a model in use.")


def _read_share(text: str) -> float | Literal["one"]:
    try:
        return "one" if text == "one" else float(text)
    except ValueError:
        raise DbmlError(f"--leave-out {text} is not a number. Give a share such as 0.2, or one.") from None


def _track(folds: Sequence[int]) -> Iterator[int]:
    from rich.console import Console
    from rich.progress import track

    yield from track(folds, "Folds", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _print(result: Assessment) -> None:
    say(
        f"{result.process}: {result.case_count:,} cases in {counted(result.variant_count, 'variant')}, "
        f"{result.repeated_variant_count:,} of them repeated."
    )
    if result.search:
        say("\nOn validation variants, best first:")
        print_table(
            [*result.settings, *result.scores, "mean"],
            (
                [*each.settings.values(), *(f"{value:.3f}" for value in (*vars(each.scores).values(), each.mean))]
                for each in result.search
            ),
        )
    if result.scores:
        left_out = "one variant" if result.leave_out == "one" else f"{result.leave_out:.0%} of the variants"
        say(f"\nModel {result.model}, with {left_out} held out, in {counted(result.fold_count, 'fold')}:")
        print_table(
            ["score", "mean", "spread", "lowest", "ceiling", "0 to 1"], (_row(*each) for each in result.scores.items())
        )
    say()
    if result.caution:
        say(result.caution)
    if result.trust.accuracy is not None:
        say(f"On later cases, its likeliest next step is right {result.trust.accuracy:.1%} of the time.")
    verdict = "can" if result.trust.is_trusted else "cannot"
    say(f"It {verdict} be trusted to flag unexpected steps. {result.trust.reason}")


def _row(name: str, spread: Spread) -> list[str]:
    bar = ("#" * round(spread.mean * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
    ceiling = round(spread.ceiling * BAR_WIDTH)
    return [
        name,
        f"{spread.mean:.3f}",
        figure(spread.stddev, ".3f"),
        f"{min(spread.folds):.3f}",
        f"{spread.ceiling:.3f}",
        f"{bar[:ceiling]}|{bar[ceiling:]}",
    ]
