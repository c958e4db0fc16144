"""The forms that a reproducer takes: a file here for each, named as the reproducer's `language`.

Its `run(trial)` runs the code of a Trial, and sees that what it did is in the notes.
"""
