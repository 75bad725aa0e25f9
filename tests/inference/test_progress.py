from rankdepth.inference import progress


def test_a_log_hears_only_of_long_steps_and_their_time_left(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.progress_bar(True, "Preparing") as report:
        for now[0], share in [(2, 0.0), (5, 0.1), (12, 0.25), (13, 0.3), (102, 0.4)]:
            report("Sampling", share)
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["Sampling: about 30 s left", "Sampling: about 2 min left"]
