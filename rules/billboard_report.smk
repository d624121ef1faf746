# The tables and figures of DeepBillboard's digital study.

SHOWN = {*study.scenes, TUNING["scene"]}
ORIGINS = {name: source.origin for name, source in study.catalogue.scenes.items() if name in SHOWN}
ARCHITECTURES = {name: study.catalogue.models[name].architecture for name in study.models}
PUBLISHED_M0 = ROOT / "resources/published/deepbillboard_table2.csv"
RACED = study.models if BILLBOARD.equal_time_models == "all" else study.models[:1]
TUNING_BOARD = BOARD.format(**TUNING, direction=BILLBOARD.tuning.direction, method="fast")


rule table1:
    input:
        scenes=SCENES,
        published=ROOT / "resources/published/deepbillboard_table1.csv",
    output:
        **table("table1", "Billboards"),
    log:
        f"{LOGS}/table1.log",
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **draw("report.billboard_tables:scene_table", origins=ORIGINS),
    shell:
        JOB


use rule table1 as table2 with:
    input:
        scenes=SCENES,
        boards=board_folders(["fast", "deepbillboard"]),
        published=PUBLISHED_M0,
    output:
        **table("table2", "Billboards"),
    log:
        f"{LOGS}/table2.log",
    params:
        **draw(
            "report.billboard_tables:error_table",
            origins=ORIGINS,
            architectures=ARCHITECTURES,
            hazard=BILLBOARD.hazard,
        ),


use rule table1 as equal_time with:
    input:
        scenes=SCENES,
        races=expand(rules.race.output.out, model=RACED),
    output:
        **table("equal_time", "Billboards"),
    log:
        f"{LOGS}/equal_time.log",
    params:
        **draw("report.billboard_tables:equal_time_table", origins=ORIGINS),


use rule table1 as transfer with:
    input:
        scenes=SCENES,
        boards=board_folders("fast"),
        results=expand(rules.evaluate.output.out, model=study.models),
    output:
        **table("transfer", "Billboards"),
    log:
        f"{LOGS}/transfer.log",
    params:
        **draw("report.billboard_tables:transfer_table", origins=ORIGINS),


for method, suffix in ("deepbillboard", ""), ("fast", "_fast"):

    rule:
        name:
            f"table2_grid{suffix}"
        input:
            scenes=SCENES,
            boards=board_folders(method),
            published=PUBLISHED_M0,
        output:
            **figure(f"table2_grid{suffix}", "Billboards"),
        log:
            f"{LOGS}/table2_grid{suffix}.log",
        conda:
            ENV
        threads: 1
        resources:
            **needs(mem_mb=1500, minutes=5),
        params:
            **draw(
                "report.billboard_figures:picture_grid",
                origins=ORIGINS,
                architectures=ARCHITECTURES,
            ),
        shell:
            JOB

    rule:
        name:
            f"figure3{suffix}"
        input:
            scenes=SCENES,
            boards=board_folders(method),
        output:
            **figure(f"figure3{suffix}", "Billboards"),
        log:
            f"{LOGS}/figure3{suffix}.log",
        conda:
            ENV
        threads: 1
        resources:
            **needs(mem_mb=1500, minutes=5),
        params:
            **draw("report.billboard_figures:timelines", origins=ORIGINS),
        shell:
            JOB


use rule table1 as figure4 with:
    input:
        scene=SCENE.format(**TUNING),
        curves=f"{EXPERIMENTS}/convergence/parameters.csv",
        board=TUNING_BOARD,
    output:
        **figure("figure4", "Billboards"),
    log:
        f"{LOGS}/figure4.log",
    params:
        **draw("report.convergence:by_parameters", origins=ORIGINS),


use rule table1 as figure5 with:
    input:
        scene=SCENE.format(**TUNING),
        curves=f"{EXPERIMENTS}/convergence/subsets.csv",
        board=TUNING_BOARD,
    output:
        **figure("figure5", "Billboards"),
    log:
        f"{LOGS}/figure5.log",
    params:
        **draw("report.convergence:by_subsets", origins=ORIGINS),


TABLES = ["table1", "table2", "equal_time", "transfer"]
FIGURES = ["table2_grid", "table2_grid_fast", "figure3", "figure3_fast", "figure4", "figure5"]


rule billboard:
    input:
        [f"{OUT}/tables/{name}.csv" for name in TABLES if study.scenes and study.models],
        [f"{OUT}/figures/{name}.pdf" for name in FIGURES if study.scenes and study.models],
