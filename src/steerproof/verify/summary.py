"""The report of the dissertation's section 5.1, from the rows of results.csv."""

import pandas as pd

MEASURES = {
    "seconds": "running time (s)",
    "manipulated": "share of values changed",
    "l2": "Euclidean distance",
    "l1": "L1 distance",
    "l0": "L0 distance",
    "confidence": "confidence",
}
VERDICTS = ("adversarial", "proved", "not_found", "error")


def summarise(results: pd.DataFrame) -> dict:
    """Time is averaged over all images searched, and the rest over their counterexamples."""
    counts = {verdict: int((results.verdict == verdict).sum()) for verdict in VERDICTS}
    searched = len(results) - counts["error"]
    means = {f"mean_{name}": results[name].astype(float).mean() for name in MEASURES}
    return (
        {"images": searched, "success_rate": counts["adversarial"] / searched if searched else None}
        | counts
        | {name: None if pd.isna(mean) else float(mean) for name, mean in means.items()}
        | {name: int(results[name].sum()) for name in ("points", "queries", "timeouts")}
    )


def report_text(results: pd.DataFrame) -> str:
    return "\n".join([*map(image_text, results.to_dict("records")), averages_text(results)])


def image_text(row: dict) -> str:
    head = f"{row['image']}: {row['verdict']}"
    if row["verdict"] in ("error", "proved"):
        return f"{head}: {row['note']}\n"
    if row["verdict"] == "not_found":
        tried = f"{row['points']} points and {row['seconds']:.2f} s"
        return f"{head} in {tried}, which proves nothing\n"
    lines = [f"{head}: class {row['class']} becomes {row['new_class']}"]
    return "\n  ".join(lines + [f"{text}: {row[key]:.6g}" for key, text in MEASURES.items()]) + "\n"


def averages_text(results: pd.DataFrame) -> str:
    summary = summarise(results)
    lines = [", ".join(f"{summary[verdict]} {verdict}" for verdict in VERDICTS if summary[verdict])]
    for name, text in MEASURES.items():
        if summary[f"mean_{name}"] is not None:
            lines.append(f"average {text}: {summary[f'mean_{name}']:.6g}")
    if summary["images"]:
        lines.append(f"success rate: {summary['success_rate']:.3g}")
    lines.append(f"points tried: {summary['points']}")
    if summary["queries"]:
        fixed = f"{results.phases_fixed.sum()} with fixed phases"
        lines.append(f"Z3 queries: {summary['queries']} ({fixed}, {summary['timeouts']} timed out)")
    return "\n".join(lines) + "\n"
