"""All that a report reads, as it stood at the end of one week."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from rocm_triage.bot.weekly.read.archive import Archive, Endings
from rocm_triage.bot.weekly.read.rows import Progress, Refs, Row, longest_waiting, read_rows, refs_of, rewind
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data import times
from rocm_triage.data.store.incidents import load_incident
from rocm_triage.data.store.posts import PostRecord, post_records
from rocm_triage.data.store.weekly import promoted_posts
from rocm_triage.data.types.incidents import Incident

_COMPLAINING = {"problem", "request", "question", "complaint"}


@dataclass(frozen=True)
class Scene:
    archive: Archive
    endings: Endings
    week: Week
    rows: list[Row]  # every issue that was open during the trend's weeks
    ended: Mapping[str, Ending]  # of the closed complaints among them
    today: Mapping[str, Incident | None]  # the incidents of these rows and of later ones, as they are now

    @cached_property
    def as_of(self) -> datetime:
        return min(self.week.end, max(times.now(), self.week.start))

    @cached_property
    def complaints(self) -> list[Row]:
        return [row for row in self.rows if row.complaint]

    @cached_property
    def overdue(self) -> Refs:
        limit = timedelta(days=self.archive.config.weekly.reply_days)
        return refs_of(row for row, wait in longest_waiting(self.complaints) if self.as_of - wait.since > limit)

    @cached_property
    def posts(self) -> list[PostRecord]:
        """Of four weeks."""
        return post_records(self.archive.db, self.week.recent_start, self.week.end)

    @property
    def complaining(self) -> list[PostRecord]:
        return [post for post in self.posts if post.intent in _COMPLAINING]

    @cached_property
    def incidents(self) -> dict[str, Incident]:
        """Of the rows, by id, with only the members that had come and may be shown. Their states are today's."""
        histories, end = self.archive.histories, self.week.end
        promoted = promoted_posts(self.archive.db)  # each is there as an issue already
        found = {}
        for name in dict.fromkeys(row.incident for row in self.rows if row.incident):
            whole = self.today[name]
            if shown := whole and whole.only(lambda ref: ref in histories and histories[ref].opened_at < end):
                members = tuple(each for each in shown.members if each.seen_at < end and each.ref not in promoted)
                if len(members) > 1:
                    found[name] = replace(shown, members=members)
        return found

    def a_week_earlier(self) -> "Scene":
        week = self.week.earlier(1)
        rows = rewind(self.archive, self.rows, self.archive.open_during(week.trend[0].start, week.end), week.end)
        unchanged = {row.ref for row in self.rows if row.changed_at < week.end}
        known = {ref: ending for ref, ending in self.ended.items() if ref in unchanged}
        return _scene(self.archive, self.endings, week, rows, known, self.today)


def read_scene(archive: Archive, endings: Endings, week: Week, progress: Progress | None) -> Scene:
    rows = read_rows(archive, archive.open_during(week.trend[0].start, week.end), week.end, progress)
    return _scene(archive, endings, week, rows, {}, {})


def _scene(
    archive: Archive,
    endings: Endings,
    week: Week,
    rows: list[Row],
    known: Mapping[str, Ending],
    loaded: Mapping[str, Incident | None],
) -> Scene:
    refs = (row.ref for row in rows if row.complaint)
    ended = {ref: ending for ref in refs if (ending := known.get(ref) or endings.before(ref, week.end))}
    lacking = {row.incident for row in rows if row.incident} - loaded.keys()
    today = {**loaded, **{name: load_incident(archive.db, name) for name in lacking}}
    return Scene(archive, endings, week, rows, ended, today)
