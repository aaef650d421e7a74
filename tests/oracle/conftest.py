import os
from functools import partial

import pytest

from tests.oracle import grammar


@pytest.fixture(scope="session")
def syntax_errors(pytestconfig):
    if not grammar.is_installed():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The Oracle grammar needs Node.js and `npm ci`.")
    return partial(grammar.syntax_errors, cache=getattr(pytestconfig, "cache", None))
