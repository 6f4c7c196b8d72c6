"""Caps as an operator or a persona writes them."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Dollars = Annotated[
    float,
    BeforeValidator(lambda written: str(written).removeprefix("$")),
    Field(ge=0, le=1e9, allow_inf_nan=False),
]


class Caps(BaseModel):
    """What is not written is left to a more general cap."""

    model_config = ConfigDict(extra="forbid")

    daily_tokens: int = Field(default=0, ge=0, description="Model tokens a day. 0 is off.")
    monthly_tokens: int = Field(default=0, ge=0, description="Model tokens a month. 0 is off.")
    daily_usd: Dollars = Field(default=0, description="US dollars a day. 0 is off.")
    monthly_usd: Dollars = Field(default=0, description="US dollars a month. 0 is off.")

    def over(self, general: "Caps") -> "Caps":
        return general.model_copy(update=self.model_dump(exclude_unset=True))
