# Built-in data, and downloads in the layout of a mirror. See docs/data.md.


include: "lookups/data.smk"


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
