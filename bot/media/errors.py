"""What can go wrong with a picture or a recording."""

from bot.budget.allowance import OverBudget
from bot.language import tr
from bot.models.exchange import ModelError
from bot.roles.link import NoModel


class MediaError(Exception):
    """Its text is fit for anybody. Raised in a model call, it is charged and not tried again."""


FAILURES = (MediaError, ModelError, OverBudget)


def reason(error: Exception) -> str:
    """A provider's own words are for admins, who are alerted."""
    is_plain = isinstance(error, MediaError | NoModel | OverBudget)
    return str(error) if is_plain else tr("The model for it did not answer.")
