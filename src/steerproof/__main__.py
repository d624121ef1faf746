"""The `steerproof` command."""

from steerproof import cli
from steerproof.startup import start_lean


def main() -> None:
    start_lean()
    cli.main()


if __name__ == "__main__":
    main()
