"""What the sandbox and the tools word in English for the model, when a person reads it instead.

They know no language, so their sentences are recognised here. Any other stays as it is.
"""

import re
from collections.abc import Sequence

from bot import language
from bot.channel import translatable

_ERRORS = (
    translatable("{name}: No such file or directory."),
    translatable("{name}: Not a directory."),
    translatable("{name} is outside /workspace."),
    translatable("{name} is a folder. Pack it into an archive first."),
    translatable("{name} is not a regular file."),
    translatable("{name} is a link, and links are not followed. Use the real path."),
    translatable("{name} is larger than the limit of {size}."),
    translatable("{name} does not fit within the disk limit of {n} MiB. Delete some files first."),
    translatable("Every sandbox is busy. Try again in a few minutes."),
)
_NOTES = (
    translatable("[Done, with no output]"),
    translatable("[Exit code {n}]"),
    translatable("[Error: The command ran past the time limit of {n} seconds.]"),
    translatable("[Error: The sandbox reached its memory limit of {n} MiB.]"),
    translatable("[Error: The command printed more than the output limit of {n} MiB.]"),
    translatable("[Error: The command wrote past the disk limit of {n} MiB.]"),
    translatable("[These hosts are barred or private: {hosts}]"),
    translatable("[Connections were refused, pending approval: {hosts}]"),
    translatable("[This removed or emptied files, which were put back for approval: {paths}]"),
    translatable("[Approved: they are now as the call left them.]"),
    translatable("[Approved, but these had changed since and were kept: {paths}]"),
    translatable(
        "[Approved: those hosts are now allowed. Nothing was run again; repeat what failed.]"
    ),
    translatable("[Denied: the files were kept.]"),
    translatable("[Denied: those hosts stay out of reach.]"),
    translatable("Error: Every sandbox is busy. Try again in a few minutes."),
    translatable("Error: There is no sandbox. {detail}"),
    translatable("Error: The persona {name} may not use the code tools."),
)


def error_text(error: Exception) -> str:
    return _translated(str(error), _ERRORS) or str(error)


def shell_text(result: str) -> str:
    """Only the notes that follow the command's own output are translated."""
    lines = result.split("\n")
    notes: list[str] = []
    while lines and (note := _translated(lines[-1], _NOTES)):
        lines.pop()
        notes.insert(0, note)
    return "\n".join(lines + notes)


def _translated(line: str, templates: Sequence[str]) -> str | None:
    if language.current() not in language.TRANSLATED:
        return None
    for template in templates:
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.*)", re.escape(template))
        if match := re.fullmatch(pattern, line):
            return language.tr(template, **match.groupdict())
    return None
