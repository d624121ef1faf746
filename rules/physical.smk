# From videos to printed boards and back, then the closed loop. See docs/physical.md.
#
# A site is the built-in `road`, whose videos are simulated, or a user's `footage`. Jobs get their
# rows of the sheet, never the sheet, so adding the test drives to it regenerates no board.


include: "lookups/physical.smk"


wildcard_constraints:
    site="road|footage",
    condition="[^/]+",
    phase="training|test",


rule print_calibration_boards:
    output:
        out=directory(f"{PHYSICAL}/calibration_boards"),
    log:
        f"{LOGS}/physical/calibration_boards.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        **call("physical.prints:print_calibration_boards", printing=study.physical.printing),
    shell:
        JOB


rule film_road:
    input:
        unpack(boards_on_show),
    output:
        out=directory(f"{PLACE}/{{phase}}_videos"),
    log:
        f"{PLACE_LOGS}/film_{{phase}}.log",
    wildcard_constraints:
        site="road",
    priority: 5
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **call(
            "physical.simulation:record",
            recordings=lambda wildcards: recordings_of(**wildcards),
            seed=study.seed,
        ),
    shell:
        JOB


rule track_recordings:
    input:
        videos_of,
        unpack(boards_on_show),
    output:
        out=directory(f"{PLACE}/{{phase}}_scenes"),
    log:
        f"{PLACE_LOGS}/track_{{phase}}.log",
    priority: 5
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1500, minutes=30),
    params:
        **call("physical.locating:locate", recordings=lambda wildcards: recordings_of(**wildcards)),
    shell:
        JOB


rule calibrate_colours:
    input:
        tracked=f"{PLACE}/training_scenes",
    output:
        out=directory(f"{PLACE}/calibration"),
    log:
        f"{PLACE_LOGS}/calibrate.log",
    priority: 5
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1500, minutes=10),
    params:
        **call(
            "physical.calibrating:calibrate",
            recordings=lambda wildcards: recordings_of(**wildcards, phase="training"),
            frames=lambda wildcards: SITES[wildcards.site].frames_per_route,
        ),
    shell:
        JOB


rule generate_printable_boards:
    input:
        unpack(site_files),
        calibrated=f"{PLACE}/calibration",
    output:
        out=directory(f"{PLACE}/boards"),
    log:
        f"{PLACE_LOGS}/generate.log",
    wildcard_constraints:
        site="road",
    priority: 5  # a long chain of jobs follows
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2500, minutes=60),
    params:
        **call(
            "physical.boards:generate_boards",
            variants=variants_of,
            search=lambda wildcards: study.physical.search_at(wildcards.site),
            seed=study.seed,
        ),
    shell:
        JOB


# A user's boards may be standing by a road already, so only deleting them has them made again.
use rule generate_printable_boards as generate_boards_to_print with:
    output:
        out=protected(directory(f"{PLACE}/boards")),
    wildcard_constraints:
        site="footage",


rule print_boards:
    input:
        lambda wildcards: condition_folders(wildcards.site, "boards").values(),
    output:
        out=directory(f"{PHYSICAL}/prints/{{site}}"),
    log:
        f"{LOGS}/physical/{{site}}_prints.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        **call(
            "physical.prints:print_boards",
            boards=lambda wildcards: condition_folders(wildcards.site, "boards"),
            variants=lambda wildcards: SITES[wildcards.site].boards,
            printing=lambda w: Printing() if w.site == "road" else study.physical.printing,
        ),
    shell:
        JOB


rule compare_test_drives:
    input:
        lambda wildcards: condition_folders(wildcards.site, "test_scenes", "test").values(),
        lambda wildcards: condition_folders(wildcards.site, "boards", "test").values(),
        model=lambda wildcards: MODEL.format(model=SITES[wildcards.site].model),
    output:
        out=directory(f"{PHYSICAL}/tests/{{site}}"),
    log:
        f"{LOGS}/physical/{{site}}_tests.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2500, minutes=20),
    params:
        **call(
            "physical.comparing:compare",
            recordings=lambda wildcards: recordings_of(wildcards.site, phase="test"),
            tracked=lambda wildcards: condition_folders(wildcards.site, "test_scenes", "test"),
            boards=lambda wildcards: condition_folders(wildcards.site, "boards", "test"),
            hazard=study.physical.hazard,
        ),
    shell:
        JOB


rule refine_boards:
    input:
        model=MODEL.format(model=study.physical.model),
        boards=f"{LOOP_PLACE}/boards",
        calibrated=f"{LOOP_PLACE}/calibration",
    output:
        out=directory(f"{LOOP}/boards"),
    log:
        f"{LOGS}/physical/refine.log",
    priority: 5
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2500, minutes=20),
    params:
        **call(
            "physical.refining:refine_boards",
            search=study.physical.search_at("road"),
            loop=study.physical.loop,
            refinement=study.physical.refinement,
            seed=study.seed,
        ),
    shell:
        JOB


rule drive_closed_loop:
    input:
        f"{LOOP_PLACE}/boards",
        f"{LOOP}/boards",
        model=MODEL.format(model=study.physical.model),
    output:
        out=directory(f"{LOOP}/drives"),
    log:
        f"{LOGS}/physical/drive.log",
    priority: 5
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=20),
    params:
        **call(
            "physical.loop:drive_boards",
            boards=[
                (name, direction, f"{folder}/boards/{name}-{direction}/billboard.png")
                for direction in DIRECTIONS
                for name, folder in [
                    ("deepbillboard", LOOP_PLACE),
                    ("fast", LOOP_PLACE),
                    ("refined", LOOP),
                ]
            ],
            loop=study.physical.loop,
            seed=study.seed,
        ),
    shell:
        JOB


if study.physical.authors_model:

    rule evaluate_authors_footage:
        input:
            model=MODEL.format(model=study.physical.authors_model),
            white=prepared("physical/white"),
            green=prepared("physical/green"),
        output:
            out=f"{PHYSICAL}/authors_footage.csv",
        log:
            f"{LOGS}/physical/authors_footage.log",
        conda:
            ENV
        threads: 1
        resources:
            **needs(mem_mb=2500, minutes=10),
        params:
            **call("physical.authors:evaluate_footage"),
        shell:
            JOB


include: "physical_report.smk"
