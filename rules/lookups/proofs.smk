# The names, paths and input functions of ../proofs.smk.

from steerproof.errors import InputError

PROOFS = f"{OUT}/proofs"
TUNED = f"{PROOFS}/{{model}}/models/{{variant}}"
CONTEST = f"{PROOFS}/{{model}}/contests/{{variant}}"
# The closed loop's model where the study has it, so that one hardening serves both.
CANDIDATES = [study.physical.model] if study.physical.model in MEASURED else MEASURED
PROVED_MODEL = study.proofs.model or next(iter(CANDIDATES), "none")
CONTESTS = expand(CONTEST, model=PROVED_MODEL, variant=["plain", "hardened", "lower_half"])
HARDENED_DRIVER = TUNED.format(model=study.physical.model, variant="hardened")


def tuning_drive(wildcards):
    source = study.catalogue.models.get(wildcards.model)
    with refusing_bad_input():
        if not (source and source.drive):
            cause = f"hardening '{wildcards.model}' needs its catalogue entry, with a drive"
            raise InputError("config", cause)
    return source.drive


def tuning_settings(wildcards):
    if wildcards.variant == "hardened":
        return study.proofs.hardening
    return {"pressure": 0, "steps": study.proofs.rival_steps}


def contestant(wildcards):
    if wildcards.variant != "plain":
        return {"model": TUNED.format(**wildcards)}
    boards = board_folders(["fast", "deepbillboard"], wildcards.model)
    return {"model": MODEL.format(**wildcards), "boards": boards}
