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
    """Data, and the models that were not trained here."""
    files = [*map(drive_folder, MEASURED_ON)]
    for name in study.scenes:
        job = SimpleNamespace(scene=name)
        files += (
            [SCENE.format(scene=name)] if scene_source(job).rendered else scene_files(job).values()
        )
    for name in study.models:
        job = SimpleNamespace(model=name)
        if model_source(job).card:
            own = card_and_files(job)
            files += [own["card"], *own["files"]]
        elif model_source(job).published:
            files.append(prepared("dave_weights"))
    for name, source in CHOSEN.items():
        job = SimpleNamespace(classifier=name)
        files += [source.file, *classifier_weights(job), source.images]
        files += classifier_data(job).values()
    if study.physical.footage:
        files += [study.physical.footage.sheet, *(one.file for one in RECORDINGS["footage"])]
    return [str(file) for file in files if file]
