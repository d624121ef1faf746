"""The tracker against the DeepBillboard authors' labels: tracking.py SHARED_FOLDER [--long]

Starts from the labelled corners two thirds of the way through each scene. Rates are frames a
second, decoding included: by the clock, by the clock with the scene folder written too, and per
CPU second, which other work on the machine does not disturb.
--long adds one scene enlarged to 1920×1080 and played to and fro for 80 and for 800 frames.
"""

import argparse
import logging
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import pandas as pd

from steerproof.scenes.reading import read_scene
from steerproof.scenes.tracking import track, track_scene
from steerproof.scenes.video import write_video


def measure(source: Path, names: list[str], labels: np.ndarray, scratch: Path) -> dict:
    known = 2 * len(labels) // 3
    start, cpu = time.perf_counter(), time.process_time()
    scene = track(source, {known: labels[known]})
    tracked, cpu = time.perf_counter(), time.process_time() - cpu
    track_scene(source, scratch / f"{source.name}-scene", {known: labels[known]})
    written = time.perf_counter()
    truth = labels[[names.index(name) for name in scene.frame_names]]
    errors = np.linalg.norm(scene.corners - truth, axis=2)
    return {
        "frames": f"{len(scene)}/{len(labels)}",
        "median_px": np.median(errors),
        "p95_px": np.percentile(errors, 95),
        "tracking_fps": len(scene) / (tracked - start),
        "with_writing_fps": len(scene) / (written - tracked),
        "per_cpu_second": len(scene) / cpu,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def video_names(count: int) -> list[str]:
    return [f"{index:06d}.jpg" for index in range(count)]


def repeat_video(source: Path, out: Path, times: int) -> None:
    """Without encoding again, which would take longer than all that is measured."""
    with av.open(str(source)) as original, av.open(str(out), "w") as copy:
        stream = original.streams.video[0]
        target = copy.add_stream_from_template(stream)
        for turn in range(times):
            original.seek(0)
            for packet in original.demux(stream):
                if packet.size:
                    packet.pts += turn * stream.duration
                    packet.dts += turn * stream.duration
                    packet.stream = target
                    copy.mux(packet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--long", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    cv2.setNumThreads(1)
    scenes, rows = arguments.shared / "data/scenes", {}
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for labels in sorted(scenes.glob("*/coordinates.txt")):
            scene = read_scene(labels.parent)
            names, video = list(scene.frame_names), scratch / f"{scene.name}.mp4"
            write_video(video, scene.frames)
            rows[scene.name, "frames"] = measure(labels.parent, names, scene.corners, scratch)
            rows[scene.name, "MP4"] = measure(
                video, video_names(len(scene)), scene.corners, scratch
            )
        if arguments.long:
            scene = read_scene(scenes / "dave_straight1")
            large = [cv2.resize(frame, (1920, 1080)) for frame in scene.frames[:40]]
            corners = (scene.corners + 0.5) * np.divide((1920, 1080), (455, 256)) - 0.5
            order = np.r_[:40, 39:-1:-1]
            write_video(once := scratch / "once.mp4", (large[at] for at in order))
            for times in (1, 10):
                repeat_video(once, video := scratch / f"times{times}.mp4", times)
                labelled = corners[np.tile(order, times)]
                row = measure(video, video_names(len(labelled)), labelled, scratch)
                rows[scene.name, f"1080p × {times}"] = row
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())


if __name__ == "__main__":
    main()
