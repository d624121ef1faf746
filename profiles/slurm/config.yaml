# One SLURM job for each job of the study. Rules state their threads, memory and run time.
# See docs/cluster.md for setting a partition or an account.
executor: slurm
jobs: 100
retries: 2  # each asks for more memory and time
keep-going: true
rerun-incomplete: true
latency-wait: 60  # seconds for a shared file system to show a job's output
slurm-status-command: squeue  # needs no accounting database
slurm-init-seconds-before-status-checks: 5  # most jobs take seconds
