# Classifiers, and the searches and proofs on each of their layers. See docs/verification.md.


include: "lookups/verification.smk"


wildcard_constraints:
    layer=r"\d+",


rule train_classifier:
    input:
        unpack(classifier_data),
    output:
        out=directory(CLASSIFIER),
    log:
        f"{LOGS}/classifiers/{{classifier}}.log",
    wildcard_constraints:
        classifier=classifiers_where(lambda source: source.architecture),
    priority: 10  # every search waits for these
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=30),
    params:
        **call(
            "models.classifiers:train_classifier",
            architecture=lambda wildcards: classifier_source(wildcards).architecture,
            settings=lambda wildcards: classifier_source(wildcards).training,
            description=lambda wildcards: classifier_source(wildcards).description,
            classes=lambda wildcards: classifier_source(wildcards).classes,
            seed=study.seed,
        ),
    shell:
        JOB


use rule train_classifier as describe_classifier with:
    input:
        classifier_weights,
        unpack(classifier_data),
        model=classifier_model,
    wildcard_constraints:
        classifier=classifiers_where(lambda source: source.file),
    params:
        **call(
            "models.classifiers:describe_classifier",
            description=lambda wildcards: classifier_source(wildcards).description,
        ),


rule classifier_images:
    input:
        lambda wildcards: files_in(classifier_source(wildcards).images),
        source=lambda wildcards: (
            classifier_source(wildcards).images or classifier_data(wildcards)["data"]
        ),
    output:
        out=directory(f"{VERIFIED}/images"),
    log:
        f"{LOGS}/verification/{{classifier}}/images.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **call("models.classifiers_data:write_first_images", count=VERIFICATION.images),
    shell:
        JOB


rule verify_layer:
    input:
        classifier_weights,
        model=classifier_model,
        images=[rules.classifier_images.output.out],
    output:
        out=directory(LAYER),
    log:
        f"{LOGS}/verification/{{classifier}}/layer{{layer}}.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1500, minutes=15),
    params:
        **call(
            "verify.batch:verify_files",
            settings=lambda wildcards: layer_search(wildcards.layer, **REGION_PROOFS),
            resize=True,
        ),
    shell:
        JOB


use rule verify_layer as verify_input with:
    input:
        classifier_weights,
        model=classifier_model,
        images=rules.classifier_images.output.out,
    output:
        out=directory(f"{VERIFIED}/searches"),
    log:
        f"{LOGS}/verification/{{classifier}}/searches.log",
    priority: 3
    resources:
        **needs(mem_mb=3000, minutes=15),
    params:
        **call(
            "verify.study:verify_each",
            searches={
                **{name: Search(search=name, seed=study.seed) for name in ("sparse", "mcts")},
                **{
                    name: Search(manipulation=name, seed=study.seed)
                    for name in ("scratch", "rain", "fog")
                },
                "pixel": Search(**proof("pixel")),
                "ball": Search(**proof("ball", radius=VERIFICATION.radius)),
            },
        ),


use rule verify_layer as time_verification with:
    input:
        models=expand(CLASSIFIER, classifier=TIMED.values()),
        images=expand(rules.classifier_images.output.out, classifier=TIMED.values()),
    output:
        out=f"{OUT}/verification_times.csv",
    log:
        f"{LOGS}/verification/times.log",
    threads: 2
    resources:
        **needs(mem_mb=2500, minutes=15),
    params:
        **call(
            "verify.study:time_settings",
            settings=layer_search(2, dims=VERIFICATION.timed_rounds),
            count=VERIFICATION.timed_images,
        ),


use rule verify_layer as retrain_classifier with:
    input:
        classifier_weights,
        unpack(classifier_data),
        model=classifier_model,
        images=rules.classifier_images.output.out,
    output:
        out=directory(f"{VERIFIED}/retraining"),
    log:
        f"{LOGS}/verification/{{classifier}}/retraining.log",
    params:
        **call(
            "verify.study:compare_retraining",
            count=VERIFICATION.retraining_images,
            seed=study.seed,
        ),


use rule verify_layer as import_vgg16 with:
    input:
        weights=VERIFICATION.vgg16.weights or prepared("vgg16.safetensors"),
    output:
        out=directory(f"{VGG16}/model"),
    log:
        f"{LOGS}/vgg16/model.log",
    resources:
        **needs(mem_mb=4000, minutes=10),
    params:
        **call("models.classifiers_vgg16:import_vgg16"),


use rule classifier_images as vgg16_images with:
    input:
        source=prepared("imagenet"),
    output:
        out=directory(f"{VGG16}/images"),
    log:
        f"{LOGS}/vgg16/images.log",
    params:
        **call("models.classifiers_data:write_first_images", count=VERIFICATION.vgg16.images),


use rule verify_layer as verify_vgg16 with:
    input:
        model=rules.import_vgg16.output.out,
        images=[rules.vgg16_images.output.out],
    output:
        out=directory(f"{VGG16}/{{search}}"),
    log:
        f"{LOGS}/vgg16/{{search}}.log",
    wildcard_constraints:
        search="sparse|layer",
    threads: 2
    resources:
        **needs(mem_mb=5000, minutes=30),
    params:
        **call(
            "verify.batch:verify_files",
            settings=lambda wildcards: Search(
                search=wildcards.search, time_limit=VERIFICATION.vgg16.time_limit, seed=study.seed
            ),
            resize=True,
        ),


include: "verification_report.smk"
