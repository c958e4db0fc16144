"""The forms that are more than one snippet. Each has `find(post)`, called if the post has one of its `HINTS`."""

from rocm_triage.classifiers.snippets.forms import attached, library_test, llama_bench, server, steps, test_id, torchrun

# In order of preference.
FORMS = (torchrun, attached, steps, test_id, library_test, server, llama_bench)
