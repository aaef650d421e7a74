import pytest

from dbml.learning.families import boosting
from dbml.risk import fitting


@pytest.fixture(scope="module")
def quick_search():
    """Few trees and trials, for tests that are about the database."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "TRIALS", {"risk": 0, "kind": 0})
        patch.setattr(fitting, "DEFAULT_ROUNDS", 10)
        patch.setattr(boosting, "MOST_ROUNDS", 30)
        yield
