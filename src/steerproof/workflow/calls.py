"""The Snakefile's side of a job: a library call, written down as JSON for `job.py` to make."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from steerproof.workflow.digest import code_digest


def call(function: str, **arguments: Any) -> dict[str, Callable]:
    """A rule's `params`, for calling "package.module:function" in steerproof.

    The function gets these arguments, each named input, and the output named `out`. An argument
    may be a function of the wildcards. A change to the arguments or to the code reruns the rule.
    """
    function = f"steerproof.{function}"

    def describe(wildcards: Any) -> str:
        chosen = {key: a(wildcards) if callable(a) else a for key, a in arguments.items()}
        code = code_digest(function.partition(":")[0])
        return to_json({"function": function, "code": code, "arguments": chosen}).decode()

    return {"call": describe, "files": named_files}


def named_files(wildcards: Any, input: Any, output: Any) -> str:
    return json.dumps({**dict(input.items()), "out": output.out})


def needs(mem_mb: int, minutes: int) -> dict[str, Callable]:
    """A rule's `resources`. Each retry asks for more."""
    return {
        "mem_mb": lambda wildcards, attempt: mem_mb * attempt,
        "runtime": lambda wildcards, attempt: minutes * attempt,
    }
