"""A WeChat Official Account (公众号)."""

from adapters.wechat.official.channel import OfficialChannel

__all__ = ["OfficialChannel"]
