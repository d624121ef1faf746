# The names, paths and input functions of ../models.smk.

from steerproof.models.card import card_file, read_card

MEASURED = [name for name in study.models if study.catalogue.models[name].drive]
MEASURED_ON = [study.catalogue.models[name].drive for name in MEASURED]


def model_source(wildcards):
    return study.catalogue.models[wildcards.model]


def models_where(condition):
    return one_of(name for name, source in study.catalogue.models.items() if condition(source))


def card_and_files(wildcards):
    path = card_file(model_source(wildcards).card)
    with refusing_bad_input():
        card = read_card(path)
    files = [path.parent / name for name in (card.file, card.architecture) if name]
    return {"card": str(path), "files": [str(file) for file in files if file.is_file()]}


def drive_files(name):
    """A user's angles and folders of frames: the drive's own time stamp misses a change in them."""
    return files_in(study.catalogue.drives[name].folder)


def training_needs():
    """The run time follows the settings: 50 ms a frame is twice what Epoch takes."""

    def runtime(wildcards, attempt):
        training = model_source(wildcards).training
        return attempt * (10 + training.steps * training.batch // 1200)

    return needs(mem_mb=3000, minutes=0) | {"runtime": runtime}
