"""The desk: the web pages where triagers work."""
