"""The base of every group of settings, whether from the config, a card or a command."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

# Names become folder names and wildcards, so they are not hidden and hold none of / \ { } < >.
Name = Annotated[str, StringConstraints(pattern=r"^[^./\\{}<>\x00-\x1f][^/\\{}<>\x00-\x1f]*$")]


class Settings(BaseModel):
    """Immutable, and strict about spelling."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
