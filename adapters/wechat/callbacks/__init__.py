"""What Official Accounts and WeCom apps share: encrypted webhooks, and an API behind a token."""
