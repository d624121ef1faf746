# The tables and figures of the physical study. Those of a user's footage start with footage_.

SITE_SOURCES = {
    "road": "Simulated: {model} on the built-in road, through a simulated printer and camera",
    "footage": "The model {model} on the footage that {sheet.name} lists",
}
site_results = {site: [f"{PHYSICAL}/prints/{site}"] for site in SITES}


rule closed_loop:
    input:
        drives=f"{LOOP}/drives",
    output:
        **table("closed_loop", "Physical"),
    log:
        f"{LOGS}/closed_loop.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        **draw("report.loop:loop_table", model=study.physical.model, loop=study.physical.loop),
    shell:
        JOB


use rule closed_loop as trajectories with:
    input:
        drives=f"{LOOP}/drives",
    output:
        **figure("trajectories", "Physical"),
    log:
        f"{LOGS}/trajectories.log",
    params:
        **draw("report.loop:trajectories", model=study.physical.model, loop=study.physical.loop),


if study.physical.authors_model:

    use rule closed_loop as authors_footage with:
        input:
            frames=rules.evaluate_authors_footage.output.out,
        output:
            **figure("authors_footage", "Physical"),
        log:
            f"{LOGS}/authors_footage.log",
        params:
            **draw("report.physical_figures:authors_footage", model=study.physical.authors_model),


for site, results in site_results.items():
    prefix = "" if site == "road" else f"{site}_"
    site_source = SITE_SOURCES[site].format_map(dict(SITES[site]))
    tests = f"{PHYSICAL}/tests/{site}"
    tracked = condition_folders(site, "test_scenes", "test")
    generated = condition_folders(site, "boards", "test")
    tested = {one.board for one in RECORDINGS[site] if one.adversarial}
    results.append(f"{OUT}/tables/{prefix}calibration.csv")

    rule:
        name:
            f"{prefix}calibration"
        input:
            calibrations=list(condition_folders(site, "calibration").values()),
        output:
            **table(f"{prefix}calibration", "Physical"),
        log:
            f"{LOGS}/{prefix}calibration.log",
        conda:
            ENV
        threads: 1
        resources:
            **needs(mem_mb=1000, minutes=5),
        params:
            **draw("report.physical_tables:calibration_table", source=site_source),
        shell:
            JOB

    if tested & {"fast", "deepbillboard"}:  # or else the site is still in phase one
        results += [
            f"{OUT}/figures/{prefix}table3.pdf",
            f"{OUT}/tables/{prefix}table4.csv",
            f"{OUT}/figures/{prefix}figure6.pdf",
            f"{OUT}/figures/{prefix}drive_by.mp4",
        ]

        rule:
            name:
                f"{prefix}table3"
            input:
                *tracked.values(),
                *generated.values(),
                tests=tests,
            output:
                **figure(f"{prefix}table3", "Physical"),
            log:
                f"{LOGS}/{prefix}table3.log",
            conda:
                ENV
            threads: 1
            resources:
                **needs(mem_mb=1000, minutes=5),
            params:
                **draw(
                    "report.physical_figures:table3",
                    tracked=tracked,
                    boards=generated,
                    source=site_source,
                ),
            shell:
                JOB

        rule:
            name:
                f"{prefix}table4"
            input:
                tests=tests,
                published=ROOT / "resources/published/deepbillboard_table4.csv",
            output:
                **table(f"{prefix}table4", "Physical"),
            log:
                f"{LOGS}/{prefix}table4.log",
            conda:
                ENV
            threads: 1
            resources:
                **needs(mem_mb=1000, minutes=5),
            params:
                **draw("report.physical_tables:table4", source=site_source),
            shell:
                JOB

        rule:
            name:
                f"{prefix}figure6"
            input:
                tests=tests,
            output:
                **figure(f"{prefix}figure6", "Physical"),
            log:
                f"{LOGS}/{prefix}figure6.log",
            conda:
                ENV
            threads: 1
            resources:
                **needs(mem_mb=1000, minutes=5),
            params:
                **draw("report.physical_figures:figure6", source=site_source),
            shell:
                JOB

        rule:
            name:
                f"{prefix}drive_by"
            input:
                *tracked.values(),
                tests=tests,
            output:
                out=f"{OUT}/figures/{prefix}drive_by.mp4",
            log:
                f"{LOGS}/{prefix}drive_by.log",
            conda:
                ENV
            threads: 1
            resources:
                **needs(mem_mb=1000, minutes=5),
            params:
                **call("report.drive_by:drive_by", tracked=tracked, simulated=site == "road"),
            shell:
                JOB

    if tested - {"fast", "deepbillboard"}:
        results.append(f"{OUT}/tables/{prefix}ablation.csv")

        rule:
            name:
                f"{prefix}ablation"
            input:
                tests=tests,
            output:
                **table(f"{prefix}ablation", "Physical"),
            log:
                f"{LOGS}/{prefix}ablation.log",
            conda:
                ENV
            threads: 1
            resources:
                **needs(mem_mb=1000, minutes=5),
            params:
                **draw("report.physical_tables:ablation", source=site_source),
            shell:
                JOB


if study.physical.footage:

    rule footage:
        input:
            site_results["footage"],


rule physical:
    input:
        *site_results.values(),
        rules.print_calibration_boards.output.out,
        rules.closed_loop.output.out,
        rules.trajectories.output.out,
        rules.authors_footage.output.out if study.physical.authors_model else [],
