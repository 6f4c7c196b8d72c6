"""Why the service would not start."""


class StartupError(Exception):
    """Its text is one line that names the cause and the fix."""


class DataFolderBusy(StartupError):
    """Another Greenroom process has locked the data folder."""
