"""The command line. Each command imports its library code when it runs, so --help is instant."""

from importlib import import_module

import typer

from steerproof.errors import refusing_bad_input
from steerproof.progress import show_log

COMMAND_MODULES = ("run", "track", "billboard", "printing", "certify", "verify", "prove")


def application() -> typer.Typer:
    app = typer.Typer(
        help="Attack, verify and harden camera networks.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMAND_MODULES:
        app.add_typer(import_module(f"{__name__}.{name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    show_log()
    with refusing_bad_input():
        application()(arguments, prog_name="steerproof")
