"""Why a schedule was not made or changed."""


class ScheduleError(Exception):
    """Its text is for the person: what is wrong, or a question about what they meant."""
