"""The demo's desk: the real bot and the real pages, on samples, with stand-ins for GitHub and X."""
