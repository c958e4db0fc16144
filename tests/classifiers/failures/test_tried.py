import pytest

from rocm_triage.classifiers.failures.tried import has_tried
from rocm_triage.classifiers.text.issue_text import assemble
from support.threads import thread

OVERRIDE = "Run it with `HSA_OVERRIDE_GFX_VERSION=10.3.0`."

# The advice, words that show it was tried, and words that do not.
CASES = [
    (OVERRIDE, "I set HSA_OVERRIDE_GFX_VERSION to 10.3.0, in vain.", "export HSA_OVERRIDE_GFX_VERSION=11.0.0"),
    (
        OVERRIDE,
        "Same with and without HSA_OVERRIDE_GFX_VERSION=10.3.0",
        "I haven't tried HSA_OVERRIDE_GFX_VERSION=10.3.0",
    ),
    (
        "Unset HSA_OVERRIDE_GFX_VERSION.",
        "It fails without HSA_OVERRIDE_GFX_VERSION too",
        "HSA_OVERRIDE_GFX_VERSION=9.0.0",
    ),
    ("Set `HIP_VISIBLE_DEVICES` to the card.", "HIP_VISIBLE_DEVICES=0 ./app", "HIP_VISIBLE_DEVICES is not set"),
    (
        "Use AMD_SERIALIZE_KERNEL=3",
        "AMD_SERIALIZE_KERNEL=3 ./app",
        "For debugging consider passing AMD_SERIALIZE_KERNEL=3",
    ),
    ("Boot with amdgpu.cwsr_enable=0 and reboot.", "cmdline: ro amdgpu.cwsr_enable=0", "I rebooted twice."),
    (
        "Try:\n```\namdgpu-install --usecase=rocm --no-dkms\n```",
        "I ran it with --no-dkms --usecase=rocm",
        "--usecase=rocm",
    ),
    ("Please run sudo apt install libstdc++-12-dev", "libstdc++-12-dev is installed", "libstdc++-11-dev is installed"),
    ("Remove `amdgpu-dkms`, then reboot.", "I purged amdgpu-dkms already", "ii amdgpu-dkms 6.12"),
    ("Can you disable your integrated graphics?", "The iGPU is disabled in the BIOS.", "I have an iGPU too."),
    ("Run `sudo usermod -aG render,video $USER`.", "My user is in the render group.", "It belongs to group render."),
    ("Write the pin to /etc/apt/preferences.d/amd.", "I have /etc/apt/preferences.d/amd", "See /etc/apt/sources.list"),
    (r"> Set GPU\_MAX\_HW\_QUEUES\=1", "GPU_MAX_HW_QUEUES=1 is no help", "GPU_MAX_HW_QUEUES=4"),
    ("Reboot. Nothing else helps.", "A reboot changes nothing.", "It started today."),
]


@pytest.mark.parametrize(("advice", "tried", "untried"), CASES)
def test_advice_is_tried_only_when_the_issue_shows_its_steps(advice, tried, untried):
    assert has_tried(advice, assemble(thread(tried)))
    assert not has_tried(advice, assemble(thread(untried)))


def test_advice_without_a_step_is_never_tried():
    advice = "This HSA_STATUS_ERROR is fixed in the next release."
    assert not has_tried(advice, assemble(thread(advice)))


def test_a_reply_counts_unless_it_reports_success_or_is_somebody_elses():
    setting = "HSA_OVERRIDE_GFX_VERSION=10.3.0"
    assert has_tried(OVERRIDE, assemble(thread("It dies.", f"{setting} does not work.")))
    assert not has_tried(OVERRIDE, assemble(thread("It dies.", f"Thanks, {setting} works.")))
    assert not has_tried(OVERRIDE, assemble(thread("It dies.", ("other", f"{setting} does not work."))))
