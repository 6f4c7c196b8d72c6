from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import Channel


class PersonalChannel(Channel):
    Settings = PersonalSettings
