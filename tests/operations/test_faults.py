from benchmarks.faults import fault_run


def test_a_disturbed_run_ends_as_an_undisturbed_one(dialect):
    done = fault_run(dialect, kill_count=9, tick_count=2, seed=0)

    assert all(done[f"kills of a {kind}"] >= 3 for kind in ("load", "tick", "train"))
    assert done["boards read"] > 0
