# Snakemake reads this for every run.
scheduler: greedy  # the jobs are alike, and solving an integer program before each gains nothing
rerun-incomplete: true  # results are written whole, so an interrupted job just runs again
