"""Prints how well a next-step model has learned a process."""

from typing import TYPE_CHECKING

from dbml.cli.output import counted, figure, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.api.trainings import Assessed
    from dbml.structure.assessment import Spread

BAR_WIDTH = 30


def print_assessment(result: Assessed) -> None:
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
    unstored = "Nothing was stored: `dbml train` or --promote puts a model in use."
    say(result.training.message if result.training else unstored)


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
