# The names, paths and input functions of ../verification_report.smk.

CLASSIFIERS = expand(CLASSIFIER, classifier=CHOSEN)
SEARCHES = expand(rules.verify_input.output.out, classifier=CHOSEN)
COMPARED = [LAYER.format(classifier=name, layer=s.compared_layer) for name, s in CHOSEN.items()]
SEARCHED_LAYERS = {name: source.layers for name, source in CHOSEN.items()}
SHOWN_LAYERS = {name: sorted({s.layers[0], s.compared_layer}) for name, s in CHOSEN.items()}


def layer_folders(layers):
    return [LAYER.format(classifier=name, layer=k) for name, own in layers.items() for k in own]


def timing_files(architecture):
    return {
        "timings": rules.time_verification.output.out,
        "classifier": CLASSIFIER.format(classifier=TIMED.get(architecture)),
        "published": ROOT / "resources/published/dissertation_times.csv",
    }


def verification_outputs():
    wanted = {
        "table_classifiers table_verification table_searches": CHOSEN,
        "table_layers figure_counterexamples": CHOSEN,
        "table5_4_5 figure5_11": "cifar10" in TIMED,
        "table5_6_7 figure5_12": "mnist" in TIMED,
        "table_retraining": RETRAINED and VERIFICATION.retraining_images,
    }
    names = [name for group, applies in wanted.items() if applies for name in group.split()]
    return [getattr(rules, name).output for name in names]
