"""The versions of steerproof and of what it depends on."""

import platform
import re
from importlib.metadata import requires, version


def installed_versions() -> dict[str, str]:
    needed = [line for line in requires("steerproof") or [] if "extra ==" not in line]
    names = ["steerproof", *(re.split(r"[^\w.-]", line)[0] for line in needed)]
    return {"Python": platform.python_version()} | {name: version(name) for name in names}
