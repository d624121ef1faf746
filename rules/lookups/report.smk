# The names, paths and input functions of ../report.smk.

from types import SimpleNamespace

from steerproof.workflow.versions import installed_versions

RESULTS = [
    *rules.models.input,
    *rules.billboard.input,
    *rules.verification.input,
    *rules.physical.input,
    *rules.proofs.input,
]


def study_inputs():
    """As users hold them where they brought them, and else as the study made them."""
    files = [*map(drive_folder, MEASURED_ON)]
    for name in study.scenes:
        job = SimpleNamespace(scene=name)
        files += (
            [SCENE.format(scene=name)] if scene_source(job).rendered else scene_files(job).values()
        )
    for name in study.models:
        job = SimpleNamespace(model=name)
        own = card_and_files(job) if model_source(job).card else None
        files += [own["card"], *own["files"]] if own else [MODEL.format(model=name)]
    for name, source in CHOSEN.items():
        job = SimpleNamespace(classifier=name)
        files += [classifier_model(job), *classifier_data(job).values(), source.images]
    if study.physical.footage:
        files += [study.physical.footage.sheet, *(one.file for one in RECORDINGS["footage"])]
    return [str(file) for file in files if file]
