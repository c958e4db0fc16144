"""The bot as a GitHub Action."""
