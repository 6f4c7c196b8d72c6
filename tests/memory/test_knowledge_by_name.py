async def test_a_file_sent_without_a_caption_is_added_by_its_name(room):
    await room.start(sandbox__backend="off")
    room.ana.sends("Staff rules.md", b"# Leave\nEverybody has 28 days.", "/save")
    await room.ana.hears("Saved")

    assert "Added Staff rules.md" in await room.ana.asks("/knowledge add Staff rules.md")
    assert "28 days" in await room.ben.asks("/knowledge search leave")
    assert "Send it to me first" in await room.ana.asks("/knowledge add rota.pdf")
    assert "Added" in await room.ana.asks("/knowledge add The shifts are in rota.pdf")
    assert "are in rota.pdf" in await room.ben.asks("/knowledge search shifts")
