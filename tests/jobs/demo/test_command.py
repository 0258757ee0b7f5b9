"""`amortilp demo`."""

from corpora import (
    assert_refused,
    report_of,
    run_here,
)


def test_the_demo_checks_its_answers_and_uses_the_cache(capsys, tmp_path):
    ended = run_here(capsys, "demo", "--keep", tmp_path)
    assert ended.status == 0 and "All 3,400 answers equal" in ended.stdout
    cold, warm = (report_of(tmp_path / f"relations-{run}-cache") for run in ("cold", "warm"))
    assert cold["by_source"]["cache"] > 0 and cold["solver_instances"] > 0
    assert warm["by_source"] == {"cache": warm["instances"]}
    assert_refused(run_here(capsys, "demo", "--keep", tmp_path), "in use")
