"""Server-sent events, from bytes that the network cuts anywhere."""


class EventReader:
    def __init__(self) -> None:
        # Lines that belong to no event: the whole body, if the server did not stream.
        self.other = bytearray()
        self._unfinished = bytearray()
        self._data: list[bytes] = []

    def feed(self, piece: bytes) -> list[bytes]:
        """The data of each event that this piece completes."""
        end = piece.rfind(b"\n") + 1
        if not end:
            self._unfinished += piece
            return []
        lines = b"".join((self._unfinished, piece[:end])).splitlines()
        self._unfinished[:] = piece[end:]
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line:
                if data := b"\n".join(self._data).strip():
                    events.append(data)
                self._data.clear()
            elif line.startswith(b"error:"):  # llama.cpp
                events.append(b'{"error":%b}' % line[6:])
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.other += line
        return events

    def close(self) -> list[bytes]:
        return self.feed(b"\n\n")
