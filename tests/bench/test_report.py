from tests.bench.report import table


def runs(metric, *values, **others):
    return [{"metrics": {metric: value, **others}} for value in values]


def burst(*values, answered=10):
    return {"burst": runs("cpu_ms_per_turn", *values, planned=10, answered=answered)}


def test_medians_are_compared_as_a_ratio():
    assert "| 1.5 | 0.2 | 7.5x | at most 10x | met |" in table(burst(1, 1.5, 9), burst(0.2))
    assert "| 12.5x | at most 10x | missed |" in table(burst(2.5), burst(0.2))


def test_a_bot_that_drops_turns_meets_nothing():
    assert table(burst(1, answered=9), burst(0.2)).endswith("missed |")


def test_a_bot_that_never_started_has_no_result():
    report = table({"burst": [{"metrics": {}, "error": "never polled"}]}, burst(0.2))
    assert "| no result | 0.2 |  | at most 10x | missed |" in report


def test_one_lost_turn_in_any_run_is_a_miss():
    report = table({"crash": runs("lost", 0, 1, 0)}, {"crash": runs("lost", 100)})
    assert "| 1 | 100 |  | at most 0 | missed |" in report
