"""The forms that a reproducer takes. Each runs the code of a Trial, and sees that what it did is in the notes."""

from . import hip, python, shell

FORMS = {"python": python.run, "hip": hip.run, "shell": shell.run}
