# The names, paths and input functions of ../scenes.smk.


def scene_source(wildcards):
    return study.catalogue.scenes[wildcards.scene]


def scene_names(rendered):
    return one_of(n for n, s in study.catalogue.scenes.items() if bool(s.rendered) == rendered)


def scene_files(wildcards):
    source = scene_source(wildcards)
    folder = str(source.folder or prepared(source.prepared))
    return {"folder": folder} | ({"labels": str(source.labels)} if source.labels else {})
