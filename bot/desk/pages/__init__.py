"""A module for each page. Every `@get` and `@post` in this folder is served."""
