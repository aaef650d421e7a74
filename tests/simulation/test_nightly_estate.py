from dbml.simulation.nights import NightlyEstate, Trouble


def test_a_run_starts_after_the_parent_that_set_it_off():
    runs = NightlyEstate(process_count=20, nights=5).runs
    first_ends = {(run.process, run.night): run.ended for run in reversed(runs)}
    followers = [run for run in runs if run.set_by]
    assert len(followers) > 20
    assert all(run.started >= first_ends[run.set_by, run.night] for run in followers)


def test_trouble_delays_its_run_and_leaves_the_other_nights_as_they_were():
    calm = NightlyEstate(process_count=20, nights=5)
    troubled = NightlyEstate(process_count=20, nights=5, troubles={("job_0001", 2): Trouble("late_start", 600)})
    pairs = zip(calm.runs, troubled.runs, strict=True)
    delays = {(old.process, old.night): new.ended - old.ended for old, new in pairs if old != new}
    assert delays["job_0001", 2] == 600
    assert {night for _, night in delays} == {2}
