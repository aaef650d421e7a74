"""XGBoost as a family, and the settings that a search tries for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbml.models.families import boosting
from dbml.models.families.problem import Problem, Settings

if TYPE_CHECKING:
    from optuna import Trial


@dataclass(frozen=True)
class BoostedTrees:
    def fit(self, problem: Problem, settings: Settings) -> dict[str, bytes]:
        return boosting.fit(
            problem.training, problem.validation, problem.interval_level, problem.seed, settings, problem.parts
        )

    def refit(self, problem: Problem, settings: Settings, fitted: dict[str, bytes]) -> dict[str, bytes]:
        return boosting.refit(problem.training, fitted, problem.interval_level, problem.seed, settings)

    def suggest(self, trial: Trial) -> Settings:
        return {
            "max_depth": trial.suggest_int("xgboost_depth", 3, 8),
            "learning_rate": trial.suggest_float("xgboost_rate", 0.03, 0.2, log=True),
            "min_child_weight": trial.suggest_float("xgboost_leaf_weight", 3, 300, log=True),
            "colsample_bytree": trial.suggest_float("xgboost_feature_share", 0.3, 1),
        }
