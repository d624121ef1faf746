# The names, paths and input functions of ../verification.smk.

from steerproof.verify.options import Search

VERIFICATION = study.verification
CLASSIFIER = f"{OUT}/classifiers/{{classifier}}"
VERIFIED = f"{OUT}/verification/{{classifier}}"
LAYER = f"{VERIFIED}/layers/{{layer}}"
VGG16 = f"{OUT}/vgg16"
CHOSEN = {name: study.catalogue.classifiers[name] for name in study.classifiers}
ROUNDS = {"seed": study.seed, "dims": VERIFICATION.dims, "paths": VERIFICATION.paths}

# The first classifier of each of the dissertation's two architectures is timed.
TIMED = {source.architecture: name for name, source in reversed(CHOSEN.items())}
TIMED = {kind: TIMED[kind] for kind in ("cifar10", "mnist") if kind in TIMED}
RETRAINED = next((name for name, source in CHOSEN.items() if source.data), None)


def classifier_source(wildcards):
    return study.catalogue.classifiers[wildcards.classifier]


def classifiers_where(condition):
    sources = study.catalogue.classifiers
    return one_of(name for name, source in sources.items() if condition(source))


def classifier_data(wildcards):
    data = classifier_source(wildcards).data
    return {"data": data if data.endswith(".npz") else dataset_file(data)} if data else {}


def classifier_model(wildcards):
    """A user's own file is read where it lies, so that verdicts are replayed on that very file."""
    file = classifier_source(wildcards).file
    return str(file or CLASSIFIER.format(classifier=wildcards.classifier))


def classifier_weights(wildcards):
    """What a user's card points to: the card's own time stamp misses new weights."""
    file = classifier_source(wildcards).file
    if not file or card_file(file).suffix.lower() not in (".yaml", ".yml"):
        return []
    with refusing_bad_input():
        return [str(card_file(file)), str(card_file(file).parent / read_card(file).file)]


def layer_search(layer, **options):
    return Search(search="layer", layer=int(layer), **ROUNDS | options)


def proof(kind, seconds=VERIFICATION.proof_seconds, **options):
    return {"prove": kind, "proof_seconds": seconds, **options}


REGION_PROOFS = proof(
    "regions", VERIFICATION.region_seconds, proved_regions=VERIFICATION.proved_regions
)
