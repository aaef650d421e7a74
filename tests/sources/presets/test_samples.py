import pytest

from dbml.sources.load import load_files
from dbml.sources.presets.finding import all_presets
from tests.sources.presets.exports import EXPECTED, FOLDER, assert_expected, options_of


@pytest.mark.parametrize("name", [name for name in EXPECTED if name in all_presets()])
def test_a_sample_loads_with_no_mapping(database, name):
    report = load_files(database, [FOLDER / file for file in EXPECTED[name]["files"]], options_of(name))
    assert {(source.preset, source.rejected_count) for source in report.sources} == {(name, 0)}
    assert_expected(database, name)
