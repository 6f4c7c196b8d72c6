"""What is asked when a day or a time is missing."""

from bot.language import tr
from bot.schedule.errors import ScheduleError


def what_time() -> ScheduleError:
    return ScheduleError(tr("At what time? Add one, such as 9am or 18:30."))


def which_day() -> ScheduleError:
    return ScheduleError(
        tr(
            "On which day? Say it like “every month on the 1st at 9am”, “first Monday of every "
            "month 9am” or “every year on March 5 at 9am”."
        )
    )


def which_midnight() -> ScheduleError:
    return ScheduleError(tr("Do you mean as that day begins, or as it ends? Write 00:00 or 23:59."))
