# The names, paths and input functions of ../billboard.smk.

from steerproof.billboard.settings import Attack

BILLBOARD = study.billboard
SCENES = expand(SCENE, scene=study.scenes)
TUNING = {
    "scene": BILLBOARD.tuning.scene or next(iter(study.scenes), "none"),
    "model": BILLBOARD.tuning.model or next(iter(study.models), "none"),
}
EXPERIMENTS = f"{OUT}/experiments"


def board_folders(methods, models=study.models):
    return expand(BOARD, scene=study.scenes, model=models, direction=DIRECTIONS, method=methods)


def attack_settings(wildcards):
    """Without the other method's settings, so that changing those reruns nothing here."""
    own = {wildcards.method: getattr(BILLBOARD, wildcards.method)}
    return Attack(method=wildcards.method, size=BILLBOARD.size, seed=study.seed, **own)
