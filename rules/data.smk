# Built-in data, and downloads in the layout of a mirror. See docs/data.md.

from steerproof.data.sources import read_sources

DATA = f"{OUT}/data"
DOWNLOADS = "results/downloads"  # every study shares them


def prepared(path):
    """A real data set, such as "scenes/dave_curve1": in the mirror, or else downloaded."""
    return f"{study.mirror or DOWNLOADS}/{path}"


def dataset_file(name):
    """An .npz file of x_train, y_train, x_test and y_test."""
    return f"{DATA}/{name}.npz" if name in ("digits", "signs") else prepared(f"{name}.npz")


def drive_folder(name):
    """Frames with their steering angles, for `data.drives.read_drive`."""
    source = study.catalogue.drives[name]
    if source.rendered:
        return f"{DATA}/drives/{name}"
    return str(source.folder) if source.folder else prepared(source.prepared)


rule digits:
    output:
        out=dataset_file("digits"),
    log:
        f"{LOGS}/data/digits.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **call("data.datasets:write_digits", seed=study.seed),
    shell:
        JOB


use rule digits as signs with:
    output:
        out=dataset_file("signs"),
    log:
        f"{LOGS}/data/signs.log",
    params:
        **call("world.signs:write_signs", seed=study.seed),


use rule digits as render_drive with:
    output:
        out=directory(f"{DATA}/drives/{{drive}}"),
    log:
        f"{LOGS}/data/drives/{{drive}}.log",
    wildcard_constraints:
        drive="[^/]+",
    priority: 10  # the models wait for it
    resources:
        **needs(mem_mb=500, minutes=10),
    params:
        **call(
            "world.datasets:write_drive",
            frames=lambda wildcards: study.catalogue.drives[wildcards.drive].rendered.frames,
            seed=study.seed,
        ),


# With a mirror these rules do not exist, so nothing can be downloaded or written into it.
if not study.mirror:
    PINNED = read_sources(ROOT / "resources/sources.yaml")
    CORNERS = ROOT / "resources/corners"

    # Compute nodes often have no network.
    localrules:
        download_folder,
        download_file,

    use rule digits as download_folder with:
        output:
            out=directory(prepared("{folder}")),
        log:
            f"{LOGS}/downloads/{{folder}}.log",
        wildcard_constraints:
            folder=one_of(PINNED.folders),
        resources:
            **needs(mem_mb=500, minutes=60),
        params:
            **call(
                "data.downloads:download_folder",
                checkouts=lambda wildcards: PINNED.checkouts(wildcards.folder),
            ),

    use rule digits as download_file with:
        output:
            out=prepared("{file}"),
        log:
            f"{LOGS}/downloads/{{file}}.log",
        wildcard_constraints:
            file=one_of(PINNED.files),
        resources:
            **needs(mem_mb=500, minutes=60),
        params:
            **call(
                "data.downloads:download_file",
                source=lambda wildcards: PINNED.files[wildcards.file],
            ),

    use rule digits as cut_scene with:
        input:
            drive=prepared("udacity"),
            corners=str(CORNERS / "{cut}.csv"),
        output:
            out=directory(prepared("scenes/{cut}")),
        log:
            f"{LOGS}/downloads/scenes/{{cut}}.log",
        wildcard_constraints:
            cut=one_of(file.stem for file in CORNERS.glob("*.csv")),
        params:
            **call("data.cutting:cut_scene"),

    use rule digits as convert_cifar10 with:
        input:
            archive=prepared("archives/cifar10.tar.gz"),
        output:
            out=dataset_file("cifar10"),
        log:
            f"{LOGS}/downloads/cifar10.log",
        resources:
            **needs(mem_mb=1500, minutes=5),
        params:
            **call("data.datasets:convert_cifar10"),

    use rule digits as convert_gtsrb with:
        input:
            train=prepared("archives/gtsrb_train.zip"),
            test=prepared("archives/gtsrb_test.zip"),
            test_labels=prepared("archives/gtsrb_test_labels.zip"),
        output:
            out=dataset_file("gtsrb"),
        log:
            f"{LOGS}/downloads/gtsrb.log",
        resources:
            **needs(mem_mb=1500, minutes=10),
        params:
            **call("data.datasets:convert_gtsrb"),
