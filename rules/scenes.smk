# Each scene of the catalogue becomes a folder of frames with checked corners.


include: "lookups/scenes.smk"


rule import_scene:
    input:
        unpack(scene_files),
        # A folder's own time stamp misses an edit to a file inside it.
        lambda wildcards: files_in(scene_source(wildcards).folder),
    output:
        out=directory(SCENE),
    log:
        f"{LOGS}/scenes/{{scene}}.log",
    wildcard_constraints:
        scene=scene_names(rendered=False),
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=1000, minutes=10),
    params:
        **call("scenes.importing:import_scene"),
    shell:
        JOB


rule render_scene:
    output:
        out=directory(SCENE),
    log:
        f"{LOGS}/scenes/{{scene}}.log",
    wildcard_constraints:
        scene=scene_names(rendered=True),
    conda:
        ENV
    threads: 1
    resources:
        **needs(mem_mb=500, minutes=5),
    params:
        **call(
            "world.datasets:write_road_scene",
            road=lambda wildcards: scene_source(wildcards).rendered.road,
            frames=lambda wildcards: scene_source(wildcards).rendered.frames,
            seed=study.seed,
        ),
    shell:
        JOB
