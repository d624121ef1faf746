# The names, paths and input functions of ../data.smk.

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
