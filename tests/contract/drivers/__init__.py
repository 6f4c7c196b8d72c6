"""A thin driver for each platform's fake. A new channel joins the suite by being listed here."""

from tests.contract.drivers.callbacks import Official, WeCom
from tests.contract.drivers.slack import Slack
from tests.contract.drivers.telegram import Telegram
from tests.contract.drivers.wechat import WeChat

DRIVERS = {driver.name: driver for driver in (Telegram, Slack, WeChat, Official, WeCom)}
