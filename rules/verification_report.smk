# The tables and figures of the verification study.


include: "lookups/verification_report.smk"


rule table_classifiers:
    input:
        classifiers=CLASSIFIERS,
    output:
        **table("classifiers", "Verification"),
    log:
        f"{LOGS}/table_classifiers.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **draw("report.verification_tables:accuracy_table"),
    shell:
        JOB


use rule table_classifiers as table_verification with:
    input:
        classifiers=CLASSIFIERS,
        layers=COMPARED,
    output:
        **table("verification", "Verification"),
    log:
        f"{LOGS}/table_verification.log",
    params:
        **draw("report.verification_tables:report_table"),


use rule table_classifiers as table_searches with:
    input:
        classifiers=CLASSIFIERS,
        searches=SEARCHES,
        layers=COMPARED,
    output:
        **table("searches", "Verification"),
    log:
        f"{LOGS}/table_searches.log",
    params:
        **draw("report.verification_tables:search_table"),


use rule table_classifiers as table_layers with:
    input:
        layer_folders(SEARCHED_LAYERS),
        classifiers=CLASSIFIERS,
        searches=SEARCHES,
    output:
        **table("layers", "Verification"),
    log:
        f"{LOGS}/table_layers.log",
    params:
        **draw("report.verification_tables:layer_table", layers=list(SEARCHED_LAYERS.values())),


use rule table_classifiers as figure_counterexamples with:
    input:
        layer_folders(SHOWN_LAYERS),
        classifiers=CLASSIFIERS,
        images=expand(rules.classifier_images.output.out, classifier=CHOSEN),
        searches=SEARCHES,
    output:
        **figure("counterexamples", "Verification"),
    log:
        f"{LOGS}/figure_counterexamples.log",
    params:
        **draw("report.verification_figures:gallery", layers=list(SHOWN_LAYERS.values())),


use rule table_classifiers as table5_4_5 with:
    input:
        **timing_files("cifar10"),
    output:
        **table("table5_4_5", "Verification"),
    log:
        f"{LOGS}/table5_4_5.log",
    params:
        **draw("report.verification_tables:timing_table", architecture="cifar10"),


use rule table_classifiers as table5_6_7 with:
    input:
        **timing_files("mnist"),
    output:
        **table("table5_6_7", "Verification"),
    log:
        f"{LOGS}/table5_6_7.log",
    params:
        **draw("report.verification_tables:timing_table", architecture="mnist"),


use rule table_classifiers as figure5_11 with:
    input:
        **timing_files("cifar10"),
    output:
        **figure("figure5_11", "Verification"),
    log:
        f"{LOGS}/figure5_11.log",
    params:
        **draw("report.verification_figures:timing_figure", architecture="cifar10"),


use rule table_classifiers as figure5_12 with:
    input:
        **timing_files("mnist"),
    output:
        **figure("figure5_12", "Verification"),
    log:
        f"{LOGS}/figure5_12.log",
    params:
        **draw("report.verification_figures:timing_figure", architecture="mnist"),


use rule table_classifiers as table_retraining with:
    input:
        classifier=CLASSIFIER.format(classifier=RETRAINED),
        searches=rules.verify_input.output.out.format(classifier=RETRAINED),
        retraining=rules.retrain_classifier.output.out.format(classifier=RETRAINED),
    output:
        **table("retraining", "Verification"),
    log:
        f"{LOGS}/table_retraining.log",
    params:
        **draw("report.verification_tables:retraining_table"),


# No study asks for this one: run `snakemake vgg16`.
use rule table_classifiers as vgg16 with:
    input:
        sparse=f"{VGG16}/sparse",
        layer=f"{VGG16}/layer",
    output:
        **table("vgg16", "Verification"),
    log:
        f"{LOGS}/vgg16/table.log",
    params:
        **draw("report.verification_tables:vgg16_table"),


rule verification:
    input:
        verification_outputs(),
