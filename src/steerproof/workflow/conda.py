"""The conda environment in the form that Snakemake can deploy."""

from pathlib import Path

import yaml

from steerproof.files import staged_file
from steerproof.workflow.digest import PACKAGE


def stage_environment(environment: Path, folder: Path) -> Path:
    """Write the environment, with its pins inside, into `folder`, and link this package there.

    Snakemake builds from a copy of the file, beside which pip would find no requirements.txt, and
    it builds again only when that file changes. With `folder` as PYTHONPATH, a job runs the very
    code that Snakemake took its digest of, and sees no other package from outside the environment.
    """
    content = yaml.safe_load(environment.read_bytes())
    lines = environment.with_name("requirements.txt").read_text("utf-8").splitlines()
    content["dependencies"][-1]["pip"] = [line for line in lines if line[:1].isalnum()]
    with staged_file(folder / environment.name) as scratch:
        scratch.write_text(yaml.safe_dump(content, width=1000), encoding="utf-8")
    link = folder / PACKAGE.name
    if link.resolve() != PACKAGE:
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE)
    return (folder / environment.name).absolute()
