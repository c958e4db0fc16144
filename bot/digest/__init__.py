"""The daily digest: the top of `today`, sent to a chat's incoming webhook."""
