from pathlib import Path

import pytest

from steerproof.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Real data, outside models and independent tools, kept beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the folder of real data and reference models, ../shared")
    return SHARED


@pytest.fixture
def command(capsys):
    """Runs `steerproof ARGUMENTS` in this process; gives its status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run
