# Steering models, trained here or imported, and their accuracy. See docs/training.md.


include: "lookups/models.smk"


rule train_model:
    input:
        lambda wildcards: drive_files(model_source(wildcards).drive),
        drive=lambda wildcards: drive_folder(model_source(wildcards).drive),
    output:
        out=directory(MODEL),
    log:
        f"{LOGS}/models/{{model}}.log",
    wildcard_constraints:
        model=models_where(lambda source: source.is_trained_here),
    priority: 10  # everything else waits for these
    conda:
        ENV
    threads: 1
    resources:
        **training_needs(),
    params:
        **call(
            "models.training:train_model",
            architecture=lambda wildcards: model_source(wildcards).architecture,
            source=lambda wildcards: study.catalogue.drives[model_source(wildcards).drive],
            crop=lambda wildcards: model_source(wildcards).crop,
            settings=lambda wildcards: model_source(wildcards).training,
            seed=study.seed,
        ),
    shell:
        JOB


rule import_model:
    input:
        unpack(card_and_files),
    output:
        out=directory(MODEL),
    log:
        f"{LOGS}/models/{{model}}.log",
    wildcard_constraints:
        model=models_where(lambda source: source.card),
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=5),
    params:
        **call("models.importing:import_model"),
    shell:
        JOB


rule import_published:
    input:
        card=ROOT / "resources/published_dave.yaml",
        weights=prepared("dave_weights"),
    output:
        out=directory(MODEL),
    log:
        f"{LOGS}/models/{{model}}.log",
    wildcard_constraints:
        model=models_where(lambda source: source.published),
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        **call(
            "models.importing:import_published",
            file=lambda wildcards: model_source(wildcards).published,
            architecture=lambda wildcards: model_source(wildcards).architecture,
        ),
    shell:
        JOB


rule measure_models:
    input:
        [drive_files(name) for name in MEASURED_ON],
        models=[MODEL.format(model=name) for name in MEASURED],
        drives=[drive_folder(name) for name in MEASURED_ON],
    output:
        out=f"{OUT}/model_accuracy.json",
    log:
        f"{LOGS}/measure_models.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2500, minutes=15),
    params:
        **call(
            "models.accuracy:measure_models",
            sources=[study.catalogue.drives[name] for name in MEASURED_ON],
        ),
    shell:
        JOB


rule table_models:
    input:
        models=expand(MODEL, model=study.models),
        accuracy=rules.measure_models.output.out,
    output:
        **table("models", "Models"),
    log:
        f"{LOGS}/table_models.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **draw("report.models:accuracy_table"),
    shell:
        JOB


rule models:
    input:
        rules.table_models.output,
