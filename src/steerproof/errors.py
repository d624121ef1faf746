"""The one error that users are meant to see."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. Commands print it and exit with status 2."""

    def __init__(self, source: Path | str, cause: str) -> None:
        super().__init__(source, cause)

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


def explain(error: ValidationError) -> str:
    """One line that names each key that is wrong."""
    causes = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            causes.append(f"unknown key '{key}'")
        else:
            cause = problem["msg"].removeprefix("Value error, ")
            causes.append(f"{key}: {cause}" if key else cause)
    return "; ".join(causes)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Around a command or job: bad input ends it with one message and status 2."""
    try:
        yield
    except ValidationError as error:
        message = explain(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except InputError as error:
        message = str(error)
    else:
        return
    print(f"steerproof: {message}", file=sys.stderr)
    sys.exit(2)
