"""The forms that a reproducer takes. Each runs the code of a Trial, and says in an Ending how much of it was done."""

from . import hip, python, shell

FORMS = {"python": python.run, "hip": hip.run, "shell": shell.run}
