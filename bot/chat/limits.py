"""How much one person may ask of the bot."""

from pydantic import Field

from bot.budget.caps import Caps, Dollars


class LimitSettings(Caps):
    messages_per_minute: int = Field(
        30, ge=0, description="Per member; later messages wait and are answered together. 0 is off."
    )
    daily_tokens: int = Field(2_000_000, ge=0, description="Model tokens per member. 0 is off.")
    monthly_tokens: int = Field(0, ge=0, description="Model tokens per member. 0 is off.")
    daily_usd: Dollars = Field(0, description="US dollars per member. 0 is off.")
    monthly_usd: Dollars = Field(0, description="US dollars per member. 0 is off.")
    steps: int = Field(30, ge=1, description="Model calls in one turn.")
    approval_hours: float = Field(24, gt=0, description="How long an approval can be answered.")
