"""What the Snakefile needs: the checked config, and the link from a rule to a function."""
