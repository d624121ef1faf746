# What a reader needs to repeat the study. `snakemake --report` shows it with all the results.

from types import SimpleNamespace

from steerproof.workflow.versions import installed_versions


report: "../resources/report.rst"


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


use rule table1 as checksums with:
    input:
        inputs=study_inputs(),
    output:
        **table("checksums", "Provenance"),
    log:
        f"{LOGS}/checksums.log",
    params:
        **draw("report.provenance:checksum_table"),


use rule table1 as versions with:
    input:
        results=RESULTS,
    output:
        **table("versions", "Provenance"),
    log:
        f"{LOGS}/versions.log",
    params:
        **draw("report.provenance:version_table", versions=installed_versions()),


rule save_config:
    output:
        out=report(f"{OUT}/config.yaml", category="Provenance"),
    log:
        f"{LOGS}/save_config.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=300, minutes=5),
    params:
        **call("report.provenance:save_config", study=study),
    shell:
        JOB
