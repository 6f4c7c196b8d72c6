class SandboxError(Exception):
    """Its text is one line that a model or a person may see: it names no path of the host."""


class Contested(SandboxError):
    def __init__(self) -> None:
        super().__init__("Something keeps removing files from the workspace as they are put back.")


def one_line(text: str, limit: int = 500) -> str:
    """Make text from a sandbox or an engine fit to stand in an error."""
    line = "".join(char if char.isprintable() else " " for char in text[: limit + 1].strip())
    return line if len(line) <= limit else line[:limit] + "…"
