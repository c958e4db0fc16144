"""Reads the machine and the software out of an issue."""

from rocm_triage.classifiers.environment import versions
from rocm_triage.classifiers.environment.containers import read_container, read_image
from rocm_triage.classifiers.environment.gpus import read_gpus
from rocm_triage.classifiers.environment.pictured import with_pictured
from rocm_triage.classifiers.environment.regression import read_regression
from rocm_triage.classifiers.environment.rocm import read_rocm
from rocm_triage.classifiers.environment.software import read_components, read_framework
from rocm_triage.classifiers.environment.systems import read_system
from rocm_triage.classifiers.environment.thread import Thread
from rocm_triage.classifiers.environment.variables import imitated_targets, read_variables
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.environment import Environment, Fact


def read_environment(text: IssueText) -> Environment:
    """From the title and the opening post first, then from the reporter's own comments and attachments."""
    typed = text.without_screenshots
    return _read(Thread(text)) if typed is text else with_pictured(_read(Thread(typed)), _read(Thread(text)))


def _read(thread: Thread) -> Environment:
    rocm = read_rocm(thread)
    os, os_version = read_system(thread)
    torch = versions.read_package_version(thread, "pytorch")
    framework = read_framework(thread) or (torch and Fact("pytorch", torch.line, inferred=True))
    image = read_image(thread)
    return Environment(
        gpus=read_gpus(thread, imitated_targets(thread)),
        rocm=rocm.failing,
        rocm_system=rocm.system,
        rocm_wheel=rocm.wheel,
        rocm_image=rocm.image,
        rocm_nightly=rocm.nightly,
        rocm_working=rocm.working,
        os=os,
        os_version=os_version,
        kernel=versions.read_kernel(thread),
        driver=versions.read_driver(thread),
        firmware=versions.read_firmware(thread),
        python=versions.read_python(thread),
        framework=framework,
        framework_version=framework and versions.read_package_version(thread, framework.value),
        torch=torch,
        triton=versions.read_package_version(thread, "triton"),
        image=image,
        container=read_container(thread, image),
        variables=read_variables(thread),
        components=read_components(thread),
        regression=read_regression(thread, rocm.working),
    )
