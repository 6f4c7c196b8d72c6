"""A QR code in text. Its colours are fixed, so it scans on dark and light terminals alike."""

STYLE = "fg:#ffffff bg:#000000"
_ANSI = "\x1b[38;5;231;48;5;16m{}\x1b[0m"  # themes change the first 16 colours, but not these
_BLOCKS = "█▀▄ "  # the ink is the light part; by whether the upper and lower module are dark


def lines(content: str) -> list[str]:
    """Two rows of modules to a line, which makes them square."""
    import segno

    rows = [list(row) for row in segno.make_qr(content).matrix_iter()]
    rows.append(rows[0])  # the count is odd
    return [
        "".join(_BLOCKS[2 * upper + lower] for upper, lower in zip(*pair, strict=True))
        for pair in zip(rows[::2], rows[1::2], strict=True)
    ]


def coloured(content: str) -> str:
    return "\n".join(map(_ANSI.format, lines(content)))
