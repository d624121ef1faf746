# DeepBillboard's digital study: boards by both methods, and the experiments around them.


include: "lookups/billboard.smk"


rule attack:
    input:
        scene=SCENE,
        model=MODEL,
    output:
        out=[directory(way) for way in expand(BOARD, direction=DIRECTIONS, allow_missing=True)],
    log:
        f"{LOGS}/billboards/{{scene}}/{{model}}/{{method}}.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=30),
    params:
        **call("billboard.commands:attack_both_ways", settings=attack_settings),
    shell:
        JOB


rule evaluate:
    input:
        scenes=SCENES,
        model=MODEL,
        boards=board_folders("fast"),
    output:
        out=f"{EXPERIMENTS}/transfer/{{model}}.csv",
    log:
        f"{LOGS}/transfer/{{model}}.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=20),
    params:
        **call("billboard.experiments:transfer"),
    shell:
        JOB


rule race:
    input:
        scenes=SCENES,
        model=MODEL,
        boards=lambda wildcards: board_folders("fast", wildcards.model),
    output:
        out=f"{EXPERIMENTS}/equal_time/{{model}}.csv",
    log:
        f"{LOGS}/equal_time/{{model}}.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2500, minutes=30),
    params:
        **call(
            "billboard.experiments:equal_time",
            settings=BILLBOARD.deepbillboard.model_dump(exclude={"iterations"}),
            seed=study.seed,
        ),
    shell:
        JOB


rule convergence:
    input:
        scene=SCENE.format(**TUNING),
        model=MODEL.format(**TUNING),
    output:
        out=f"{EXPERIMENTS}/convergence/{{varied}}.csv",
    log:
        f"{LOGS}/convergence/{{varied}}.log",
    priority: 3  # long jobs go first, so that no core idles at the end
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=2000, minutes=120),
    params:
        **call(
            "billboard.experiments:convergence",
            varied=lambda wildcards: wildcards.varied,
            tuning=BILLBOARD.tuning,
            size=BILLBOARD.size,
            seed=study.seed,
        ),
    shell:
        JOB
