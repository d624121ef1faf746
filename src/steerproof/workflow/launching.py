"""Snakemake's arguments for running the shipped workflow from any folder."""

import os
from argparse import ArgumentParser
from pathlib import Path

from steerproof.errors import InputError
from steerproof.workflow.digest import PACKAGE

# A wheel holds the workflow inside the package; a checkout has it beside src/.
WORKFLOW = PACKAGE / "study" if (PACKAGE / "study").is_dir() else PACKAGE.parents[1]
LOCAL_CONFIG = "config.yaml"


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Config files apply in this order: shipped overlays, the folder's own, other named ones."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, targets = with_shipped_profiles(arguments[:end]), arguments[end:]
    parser = ArgumentParser("steerproof run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", "--executor", "-e", "--jobs", "-j", dest="placed", nargs="?")
    known, _ = parser.parse_known_args(options)
    named = [config_file(name) for name in known.configfile]
    shipped = [file for file in named if file.parent == WORKFLOW / "config"]
    local = (known.directory / LOCAL_CONFIG).resolve()
    files = shipped + [local] * (local.is_file() and local not in named)
    files += [file for file in named if file not in shipped]
    configs = ["--configfile", *map(str, files)] if files else []  # Snakemake heeds only the last
    cores = [] if known.placed or "SNAKEMAKE_PROFILE" in os.environ else ["--cores", "all"]
    return [*cores, "--snakefile", str(WORKFLOW / "Snakefile"), *options, *configs, *targets]


def config_file(name: str) -> Path:
    """A file of the user's, or an overlay as `paper`, `paper.yaml` or `config/paper.yaml`."""
    overlays = {file.stem: file for file in sorted((WORKFLOW / "config").glob("*.yaml"))}
    del overlays["config"]  # the default study, which always applies
    if Path(name).is_file():
        return Path(name).resolve()
    if overlay := overlays.get(name.removeprefix("config/").removesuffix(".yaml")):
        return overlay
    cause = f"neither a config file nor one of the overlays {', '.join(overlays)}"
    raise InputError(name, f"{cause} (targets go before --configfile)")


def with_shipped_profiles(options: list[str]) -> list[str]:
    """A shipped profile's name becomes its path, unless the user has such a file or folder."""
    shipped = {folder.name: str(folder) for folder in (WORKFLOW / "profiles").iterdir()}
    words = [w for o in options for w in (o.split("=", 1) if o.startswith("--profile=") else [o])]
    return [
        shipped.get(word.removeprefix("profiles/").rstrip("/"), word)
        if before == "--profile" and not Path(word).exists()
        else word
        for before, word in zip(["", *words], words, strict=False)
    ]
