import base64

from tests.fakes.model import call

OGG = b"OggS" + bytes(7496)  # at most ten seconds of speech


def opus(seconds, packet_bytes=80):
    """Ogg pages of 20 ms packets, which all claim that no time has passed."""

    def page(*packets):
        return (
            b"OggS".ljust(26, b"\0") + bytes([len(packets), *map(len, packets)]) + b"".join(packets)
        )

    second = page(*[b"\x78".ljust(packet_bytes, b"\0")] * 50)
    return page(b"OpusHead".ljust(19, b"\0")) + page(b"OpusTags") + second * seconds


def jpeg(subject, size=0):
    return (b"\xff\xd8\xff\xe0" + subject.encode()).ljust(size, b"\0")


def sends_photo(person, content, caption="", **fields):
    telegram = person.room.telegram
    photo = [{**telegram.add_file(content), "width": 800, "height": 600}]
    telegram.send_user_message(
        person.chat, "", photo=photo, caption=caption, **person.fields, **fields
    )


def sends_voice(person, content=OGG):
    telegram = person.room.telegram
    voice = {**telegram.add_file(content), "duration": 3, "mime_type": "audio/ogg"}
    telegram.send_user_message(person.chat, "", voice=voice, **person.fields)


def shows(model, content, request=-1):
    return base64.b64encode(content) in model.raw_requests[request]


def use(tool, **arguments):
    return call("use_tool", name=tool, arguments=arguments)


def copies(room):
    return [path.read_bytes() for path in room.data_dir.glob("pictures/*/*")]


def charged(room, role):
    return room.query("SELECT input_tokens, output_tokens FROM usage WHERE role = ?", role)


async def gets(person, kind):
    """The bytes of the next photo or voice message."""
    telegram = person.room.telegram
    sent = await person.hears(method=f"send{kind.title()}")
    file = telegram.messages[person.chat, sent.message_id][kind]
    return telegram.files[(file[0] if kind == "photo" else file)["file_id"]]
