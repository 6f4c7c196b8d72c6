"""How HTTP and HTTPS leave a sandbox that has no network."""
