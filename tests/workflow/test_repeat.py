"""The whole default study again, killed in each stage. It takes a quarter of an hour."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
FINISHED = os.environ.get("STEERPROOF_TEST_REPEAT")
# The logs of each stage's jobs, and the seconds after which one is in the middle of its work.
STAGES = {
    "data/drives/*.log": 3,
    "scenes/*.log": 0.7,
    "models/*.log": 10,
    "classifiers/*.log": 6,
    "billboards/*/*/*.log": 4,
    "verification/*/layer*.log": 4,
    "physical/*/*/generate.log": 8,
    "proofs/*/contest_*.log": 6,
    "figure*.log": 1.2,
}
TIMES = re.compile(r"\(s\)|seconds")


def kill_in_a_stage(folder, stages):
    """Runs the study until it can be killed in one of these stages, which it returns."""
    logs, began = folder / "results/default/logs", time.time()
    command = [*SNAKEMAKE, "--cores", "all"]
    run = subprocess.Popen(command, cwd=folder, start_new_session=True, stderr=subprocess.DEVNULL)
    seen = {}
    while run.poll() is None:
        for stage in stages:
            for log in logs.glob(stage):
                running = log.stat().st_mtime > began and "done: " not in log.read_text()
                if running and time.time() - seen.setdefault(log, time.time()) > STAGES[stage]:
                    os.killpg(run.pid, signal.SIGKILL)
                    run.wait()
                    return stage
        time.sleep(0.2)
    pytest.fail(f"the study ended with status {run.returncode} before {stages} were reached")


def without_times(file):
    table = pd.read_csv(file, dtype=str)
    return table.drop(columns=filter(TIMES.search, table.columns))


@pytest.mark.skipif(not FINISHED, reason="slow: set STEERPROOF_TEST_REPEAT to a finished study")
def test_a_study_killed_in_every_stage_ends_with_the_same_tables(tmp_path):
    stages = list(STAGES)
    while stages:
        stages.remove(kill_in_a_stage(tmp_path, stages))
        subprocess.run([*SNAKEMAKE, "--unlock"], cwd=tmp_path, check=True)
    subprocess.run([*SNAKEMAKE, "--cores", "all"], cwd=tmp_path, check=True)

    expected = sorted(Path(FINISHED).glob("tables/*.csv"))
    found = sorted(tmp_path.glob("results/default/tables/*.csv"))
    assert len(found) > 15 and [f.name for f in found] == [f.name for f in expected]
    pairs = zip(found, expected, strict=True)
    assert [a.name for a, b in pairs if not without_times(a).equals(without_times(b))] == []
