"""Reading the environment of a made-up report in one line."""

from datetime import datetime

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Author, Comment, Issue

REPORTER = Author("reporter")


def read(body, *, title="", on=None, replies=(), ref="example/project#1"):
    """A reply is a text by the reporter, or a Comment."""
    comments = tuple(Comment(reply, REPORTER) if isinstance(reply, str) else reply for reply in replies)
    created_at = datetime.fromisoformat(f"{on}T12:00:00+00:00") if on else None
    return read_environment(assemble(Issue(ref, title, body, REPORTER, created_at, comments=comments)))


def form(problem="It crashes.", *, os="", cpu="", gpu="", rocm="", component="", rocminfo=""):
    """The body that ROCm's bug form produces."""
    fields = {
        "Problem Description": problem,
        "Operating System": os,
        "CPU": cpu,
        "GPU": gpu,
        "ROCm Version": rocm,
        "ROCm Component": component,
        "(Optional for Linux users) Output of /opt/rocm/bin/rocminfo --support": rocminfo,
    }
    return "\n\n".join(f"### {heading}\n\n{answer or '_No response_'}" for heading, answer in fields.items())


def agent(target, marketing_name, chip=None):
    """One GPU as rocminfo prints it."""
    lines = [f"  Name:       {target}", "  Uuid:       GPU-XX", f"  Marketing Name:  {marketing_name}"]
    lines += ["  Vendor Name:  AMD", *([f"  Chip ID:    {int(chip, 16)}(0x{chip})"] if chip else [])]
    lines += [f"      Name:   amdgcn-amd-amdhsa--{target}", "      Name:   amdgcn-amd-amdhsa--gfx11-generic"]
    return "\n".join(lines) + "\n"


def fenced(text):
    return f"```\n{text}\n```\n"
