"""An issue that a maintainer solved, and another with its error."""

from support.bot_setup import REPO

CURE = """The fix is to clear the stale kernel cache:
```sh
rm -r ~/.cache/widget/{gpu}
```
This is a workaround for a known bug."""


def failing(gpu="Instinct MI210", rocm="6.4.1", system="Ubuntu 24.04", app="PyTorch 2.6.0", code=17, home="ann"):
    return (
        f"[Issue]: {app.split()[0]} crashes when the widget cache is loaded",
        f"### Problem Description\n\n{app} crashes at the first convolution, every time:\n\n```\nRuntimeError: widget "
        f"cache /home/{home}/.cache/widget/0.db does not fit this device, error code {code}\n```\n\n"
        f"### Operating System\n\n{system}\n\n### GPU\n\n{gpu}\n\n### ROCm Version\n\n{rocm}",
    )


FAILING = failing(home="bo")


def solved_issue(hub, repo=REPO, cure=CURE, by="maintainer"):
    ref = hub.open_issue(repo, *failing())
    hub.comment(ref, cure, by=by)
    hub.comment(ref, "Thanks, that fixed it. It works now.")
    hub.close_issue(ref)
    return ref
