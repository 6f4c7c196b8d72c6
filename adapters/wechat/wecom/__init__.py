"""A WeCom (企业微信) self-built app."""

from adapters.wechat.wecom.channel import WeComChannel

__all__ = ["WeComChannel"]
