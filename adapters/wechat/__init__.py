"""WeChat: personal accounts, Official Accounts and WeCom apps."""
