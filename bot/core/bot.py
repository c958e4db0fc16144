"""What every stage of a pass works with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub
from rocm_triage.repro.runners.fleet import Fleet

if TYPE_CHECKING:
    from rocm_triage.bot.reader.second import Reader


@dataclass(frozen=True)
class Bot:
    config: Config
    db: Database
    github: GitHub
    fleet: Fleet
    classifier: Classifier
    keeps_store: bool = True  # false in the Action, whose store does not outlive the job
    reader: "Reader | None" = None
