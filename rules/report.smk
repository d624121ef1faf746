# What a reader needs to repeat the study. `snakemake --report` shows it with all the results.


include: "lookups/report.smk"


report: "../resources/report.rst"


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
