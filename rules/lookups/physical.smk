# The names, paths and input functions of ../physical.smk.

from steerproof.errors import InputError
from steerproof.physical.recordings import read_recordings
from steerproof.physical.settings import Printing, Site

PHYSICAL = f"{OUT}/physical"
PLACE = f"{PHYSICAL}/{{site}}/{{condition}}"
PLACE_LOGS = f"{LOGS}/physical/{{site}}/{{condition}}"
LOOP = f"{PHYSICAL}/closed_loop"

road_sheet = study.physical.sheet or ROOT / "resources/road_recordings.csv"
road_frames = study.physical.road_frames_per_route
SITES = {"road": Site(sheet=road_sheet, model=study.physical.model, frames_per_route=road_frames)}
if study.physical.footage:
    SITES["footage"] = study.physical.footage
with refusing_bad_input():
    RECORDINGS = {site: read_recordings(SITES[site].sheet) for site in SITES}
RECORDINGS["road"] = [
    one.model_copy(
        update={"file": Path(f"{PHYSICAL}/road/{one.condition}/{one.phase}_videos/{one.name}.mp4")}
    )
    for one in RECORDINGS["road"]
]
LOOP_PLACE = f"{PHYSICAL}/road/{study.physical.loop.light}"


if study.physical.loop.light not in [one.condition for one in RECORDINGS["road"]]:
    with refusing_bad_input():
        raise InputError(road_sheet, "has no drives in the light of physical.loop.light")


def recordings_of(site, condition=None, phase=None):
    return [
        one
        for one in RECORDINGS[site]
        if condition in (None, one.condition) and phase in (None, one.phase)
    ]


def condition_folders(site, name, phase=None):
    conditions = [one.condition for one in recordings_of(site, phase=phase)]
    return {condition: f"{PHYSICAL}/{site}/{condition}/{name}" for condition in conditions}


def videos_of(wildcards):
    if wildcards.site == "road":
        return f"{PHYSICAL}/road/{wildcards.condition}/{wildcards.phase}_videos"
    files = [one.file for one in recordings_of(**wildcards)]
    return [*map(str, files), *(inner for file in files for inner in files_in(file))]


def boards_on_show(wildcards):
    """Test drives pass the generated boards; training drives come before them."""
    folder = f"{PHYSICAL}/{wildcards.site}/{wildcards.condition}/boards"
    return {"boards": folder} if wildcards.phase == "test" else {}


def variants_of(wildcards):
    tested = [one.board for one in recordings_of(**wildcards) if one.adversarial]
    driven = ["deepbillboard"] * (PLACE.format(**wildcards) == LOOP_PLACE)
    return sorted({*SITES[wildcards.site].boards, *tested, *driven})


def site_files(wildcards):
    site = SITES[wildcards.site]
    files = site.model_dump(mode="json", include={"palette", "keep", "mask"}, exclude_none=True)
    return files | {"model": MODEL.format(model=site.model)}
