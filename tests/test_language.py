import gettext
import re
import string

import pytest

from bot.commands.table import COMMANDS
from bot.language import LOCALES, TRANSLATED
from bot.locales import refresh
from tests.fakes.model import call, say
from tests.room import eventually

CHINESE = re.compile("[\u4e00-\u9fff]")
ENGLISH = re.compile(r"\b(the|is|are|you|your|and|with|not|of|in)\b", re.IGNORECASE | re.ASCII)


def fixed_parts(text):
    """What a translation has to keep. Slack rewrites only a command that stands free."""
    fields = {part[1:] for part in string.Formatter().parse(text) if part[1] is not None}
    commands = re.findall(r"(?<![\w/.:])/[a-z{][\w{}]*", text, re.ASCII)
    return fields, set(commands), sorted(re.findall(r"`[^`]*`|\*\*|[A-Z]+_[A-Z_]+", text))


@pytest.mark.parametrize("language", TRANSLATED)
def test_the_catalogue_is_whole_current_and_faithful(language):
    written = {m.id: m.string for m in refresh.read(language) if m.id and not m.fuzzy}
    compiled = gettext.translation("greenroom", LOCALES, [language])

    assert set(written) == set(refresh.sentences()), "run make translations"
    assert [english for english, text in written.items() if not text] == []
    assert {e: compiled.gettext(e) for e in written} == written, "run make translations"
    assert [e for e, text in written.items() if fixed_parts(text) != fixed_parts(e)] == []


@pytest.fixture
async def ben(room):
    """He reads Chinese. Ask for a sandbox before this fixture."""
    await room.start(limits__messages_per_minute=0)
    assert await room.ben.asks("/language 中文") == "我的提示消息已改用简体中文。"
    return room.ben


async def test_the_choice_is_one_persons_and_outlasts_a_restart(room, ben):
    await room.start()

    assert await ben.asks("/stop") == "当前没有正在进行的任务。"
    assert await room.cleo.asks("/stop") == "Nothing is running."
    assert await ben.asks("/language en") == "My own messages are now in English."


async def test_every_command_answers_a_member_in_chinese(room, any_backend, ben):
    await room.ana.asks("/allow schedule")
    # A persona's own words, and a brief, are not the bot's.
    for name in sorted(set(COMMANDS) - {"start", "persona", "personas", "brief"}):
        answer = await ben.asks(f"/{name}")
        assert CHINESE.search(answer) and not ENGLISH.search(answer), (name, answer)
        await room.settled()


async def test_the_times_that_the_help_suggests_are_understood(room, ben):
    await room.ana.asks("/allow schedule")
    room.app.clock = lambda: 1_800_000_000  # 16:00 in Beijing; at night, “tomorrow” gets a question
    await ben.asks("/timezone 北京", expecting="Asia/Shanghai")
    examples = re.findall("“(.*?)”", await ben.asks("/remind 改天吧 | 关火"))[1:]

    assert len(examples) == 6
    for when in examples:
        answer = await ben.asks(f"/schedule add {when} | 提醒我关火")
        assert answer.startswith("已安排") and "提醒，原样发送" in answer and "周" in answer


async def test_times_that_the_bot_words_itself_are_in_chinese(room, ben):
    await room.ana.asks("/allow schedule")

    assert await ben.asks("/remind 每隔两天早上8点 | 浇花") == "你是指“每2天”还是“每3天”？"
    assert "时间: 每周一早上9点" in await ben.asks("/goal 学琴")


async def test_help_says_in_chinese_what_to_fill_in(ben):
    assert "/remind 时间 | 内容 – 设置提醒" in await ben.asks("/help")


async def test_an_approval_is_in_the_askers_language(room, any_backend, ben):
    await ben.asks("/mode safe")
    room.model.will(call("shell", command="true"), say("好了。"))

    ben.says("试一下")
    assert await ben.presses("同意", await ben.is_asked("我可以运行")) == "已同意"

    await ben.hears("好了。")
    assert room.seen_by_model("tool") == ["[Done, with no output]"]
    await eventually(lambda: any("✅ Ben 已同意" in text for text in ben.transcript))


async def test_the_shells_notes_are_translated_and_its_output_is_not(room, any_backend, ben):
    assert await ben.asks("/sh echo hi > a.txt") == "[已完成，没有输出]"
    answer = await ben.asks("/sh echo '[Exit code 1]'; echo 'a is not a regular file.'; exit 3")
    assert answer == "[Exit code 1]\na is not a regular file.\n[退出码 3]"

    ben.says("/sh rm a.txt")
    await ben.presses("拒绝", await ben.is_asked("要删除或清空 1 个文件"))
    answer = (await ben.hears("[已拒绝：文件已保留。]")).text
    assert "已先还原，需要你同意：a.txt]" in answer


async def test_everyday_file_errors_are_in_chinese(room, any_backend, ben):
    await ben.asks("/sh mkdir box; ln -s box way; mkfifo pipe; truncate -s 51M big")

    assert await ben.asks("/get 报告.pdf") == "报告.pdf：没有这个文件或文件夹。"
    for path in ("box", "way", "pipe", "big", "big/inner", "../elsewhere"):
        assert CHINESE.search(await ben.asks(f"/get {path}")), path


async def test_telegram_gets_a_menu_for_each_language(room):
    await room.start()
    await eventually(lambda: room.telegram.calls["setmycommands"] == 2)

    menus = {p["language_code"]: p for m, p in room.telegram.requests if m == "setmycommands"}
    assert {"command": "help", "description": "List the commands"} in menus[""]["commands"]
    assert {"command": "help", "description": "查看命令列表"} in menus["zh"]["commands"]
