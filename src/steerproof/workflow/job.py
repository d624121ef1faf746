"""The job's side of a rule: python -m steerproof.workflow.job CALL FILES THREADS"""

import inspect
import json
import logging
import os
import pkgutil
import resource
import sys
import time

from pydantic import ConfigDict, validate_call

from steerproof.errors import refusing_bad_input
from steerproof.progress import show_log
from steerproof.startup import start_lean

# Snakemake limits the BLAS libraries only.
THREAD_LIMITS = ("TF_NUM_INTRAOP_THREADS", "OPENCV_FOR_THREADS_NUM")


def run(call: str, files: str, threads: str) -> None:
    os.environ.update(dict.fromkeys(THREAD_LIMITS, threads), TF_NUM_INTEROP_THREADS="1")
    start, described = time.perf_counter(), json.loads(call)
    start_lean(draws=described["function"].startswith("steerproof.report."))
    function = pkgutil.resolve_name(described["function"])
    arguments = described["arguments"] | json.loads(files)
    if "workers" in inspect.signature(function).parameters:
        arguments["workers"] = int(threads)
    # The annotations turn JSON back into paths and settings.
    validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)(**arguments)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    logging.getLogger("steerproof").info(
        "done: %.1f s, %.1f CPU s, %.0f MB at most",
        *(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes),
    )


if __name__ == "__main__":
    show_log()
    with refusing_bad_input():
        run(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # the results are written, and unloading TensorFlow takes a second
