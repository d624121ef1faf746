"""Models that were trained elsewhere, brought into a study."""

from pathlib import Path
from tempfile import TemporaryDirectory

from steerproof.models.card import CARD_NAME, read_card, write_card
from steerproof.models.loading import load_steering_model, save_model


def import_model(card: Path, files: list[Path], out: Path) -> None:
    """`files` are those that the card names: the rule passes them so that it watches them."""
    save_model(load_steering_model(card), out)


def import_published(card: Path, weights: Path, file: str, architecture: str, out: Path) -> None:
    """A file in the folder `weights`. They have no cards, so one `card` serves the family."""
    named = {"file": str(weights.absolute() / file), "architecture": architecture}
    with TemporaryDirectory() as folder:
        write_card(Path(folder, CARD_NAME), read_card(card).model_copy(update=named))
        save_model(load_steering_model(Path(folder)), out)
