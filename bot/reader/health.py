"""How the reader is doing, for `status` and the desk."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.data.store.readings import load_day


@dataclass(frozen=True)
class ReaderHealth:
    model: str
    calls: int  # today (UTC), as are the next two
    failed: int
    tokens: int
    daily_tokens: int
    last_error: str | None  # of today or yesterday; it may quote the endpoint
    last_error_at: datetime | None

    @property
    def sentences(self) -> list[str]:
        use = f"{self.tokens:,} of {self.daily_tokens:,} tokens today, in {self.calls:,} calls; {self.failed:,} failed"
        error = (
            [f"Its last error, at {self.last_error_at:%m-%d %H:%M} UTC: {self.last_error}"] if self.last_error else []
        )
        return [f"The reader, {self.model}, has used {use}.", *error]


def reader_health(db: Database, config: Config, now: datetime) -> ReaderHealth | None:
    if not config.reader:
        return None
    today = load_day(db, now.date())
    last = today if today.last_error else load_day(db, now.date() - timedelta(days=1))
    use = today.calls, today.failed, today.tokens, config.reader.daily_tokens
    return ReaderHealth(config.reader.model, *use, last.last_error, last.last_error_at)
