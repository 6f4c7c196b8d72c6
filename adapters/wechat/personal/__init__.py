"""Personal WeChat, through the iLink bot API."""

from adapters.wechat.personal.channel import PersonalChannel

__all__ = ["PersonalChannel"]
