# Names that every stage shares.

import gc
import os
import re
import sys

from snakemake.settings.types import DeploymentMethod

from steerproof.errors import refusing_bad_input
from steerproof.workflow.calls import call, needs
from steerproof.workflow.captions import caption_text
from steerproof.workflow.conda import stage_environment
from steerproof.workflow.config import read_study

gc.freeze()  # or collections walk all that Snakemake has imported, for half a second a run

with refusing_bad_input():
    study = read_study(config)

OUT = f"results/{study.study}"
LOGS = f"{OUT}/logs"
SCENE = f"{OUT}/scenes/{{scene}}"
MODEL = f"{OUT}/models/{{model}}"
BOARD = f"{OUT}/billboards/{{scene}}/{{model}}/{{direction}}/{{method}}"
DIRECTIONS = ["left", "right"]

ENV = str(ROOT / "envs/steerproof.yaml")
JOB = "python -m steerproof.workflow.job {params.call:q} {params.files:q} {threads} > {log:q} 2>&1"
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    ENV = str(stage_environment(Path(ENV), Path(".snakemake/steerproof")))
    JOB = f"PYTHONPATH=.snakemake/steerproof {JOB}"

# Jobs use the Python that runs Snakemake, unless a conda environment is activated over it.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))


wildcard_constraints:
    scene="[^/]+",
    model="[^/]+",
    classifier="[^/]+",
    direction="left|right",
    method="[^/]+",


def one_of(names):
    """A wildcard constraint that matches these names and nothing else."""
    return "|".join(map(re.escape, names)) or "(?!)"


def files_in(folder):
    paths = folder.glob("[!.]*") if folder else []
    return sorted(str(path) for path in paths if path.exists())


def shown(file, category):
    return report(file, caption=str(ROOT / "resources/caption.rst"), category=category)


def table(name, category):
    """The outputs of `report.output.save_table`."""
    stem = f"{OUT}/tables/{name}"
    files = {"out": f"{stem}.csv", "tex": f"{stem}.tex", "caption": f"{stem}.txt"}
    return files | {"html": shown(f"{stem}.html", category)}


def figure(name, category):
    """The outputs of `report.output.save_figure`."""
    stem = f"{OUT}/figures/{name}"
    return {"out": f"{stem}.pdf", "png": shown(f"{stem}.png", category), "caption": f"{stem}.txt"}


def draw(function, **arguments):
    """Like `call`, for a table or figure: its caption also reaches the HTML report."""
    return call(function, **arguments) | {"caption": caption_text}
