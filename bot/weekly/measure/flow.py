"""What came in and what went out in a week, and how the complaints and the campaigns' issues had ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rocm_triage.bot.config import Campaign
from rocm_triage.bot.weekly.read.archive import Archive, Endings, labels_before
from rocm_triage.bot.weekly.read.rows import Refs, Row
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.classifiers.endings import Ending, Standing
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.weekly import refs_ever_labelled


@dataclass(frozen=True)
class Flow:
    """An issue that was closed twice in the week is in `closed` twice."""

    open_at_start: Refs
    opened: Refs
    reopened: Refs
    closed: Refs
    open_at_end: Refs


@dataclass(frozen=True)
class ComplaintWeek:
    week: Week
    flow: Flow
    endings: Mapping[str, Ending]  # of those that closed in it and stayed closed to its end

    def standing(self, *standings: Standing) -> Refs:
        return tuple(ref for ref, ending in self.endings.items() if ending.standing in standings)

    @property
    def arrived(self) -> Refs:
        return self.flow.opened + self.flow.reopened

    @property
    def resolved(self) -> Refs:
        return self.standing("fixed", "resolved")

    @property
    def unmeasured(self) -> Refs:
        return self.standing("unread")

    @property
    def in_doubt(self) -> Refs:
        """Closed, and perhaps resolved."""
        return self.standing("unsure", "unread")

    @property
    def confirmed(self) -> Refs:
        return tuple(ref for ref, ending in self.endings.items() if ending.confirmed)


def flow_of(rows: Iterable[Row], week: Week) -> Flow:
    issues = [(row.ref, row.history) for row in rows]
    return Flow(
        open_at_start=tuple(ref for ref, history in issues if history.open_before(week.start)),
        opened=tuple(ref for ref, history in issues if history.opened_at in week),
        reopened=tuple(ref for ref, history in issues for change in history.reopenings if change.at in week),
        closed=tuple(ref for ref, history in issues for change in history.closings if change.at in week),
        open_at_end=tuple(ref for ref, history in issues if history.open_before(week.end)),
    )


def complaint_week(complaints: Iterable[Row], week: Week, endings: Endings) -> ComplaintWeek:
    flow = flow_of(complaints, week)
    return ComplaintWeek(week, flow, {ref: ending for ref in flow.closed if (ending := endings.before(ref, week.end))})


@dataclass(frozen=True)
class CampaignWeek:
    """At the week's end."""

    week: Week
    issues: Refs
    resolved: Refs
    fixed: Refs  # of the resolved
    closed: Refs  # and not resolved
    unsure: Refs
    unmeasured: Refs  # closed with no comments in the store, or not in the store at all
    open: Refs

    @property
    def measured(self) -> Refs:
        return tuple(ref for ref in self.issues if ref not in self.unmeasured)


@dataclass(frozen=True)
class CampaignProgress:
    """A set of issues followed to its end, such as the answers to a survey."""

    name: str
    weeks: tuple[CampaignWeek, ...]
    not_in_store: Refs  # listed, so they are among `issues` and `unmeasured`


def follow_campaign(campaign: Campaign, week: Week, archive: Archive, endings: Endings) -> CampaignProgress:
    stored = {ref: archive.find(ref) for ref in campaign.issues}
    absent = tuple(ref for ref, found in stored.items() if not found and archive.may_name(ref))
    members = {each: dict.fromkeys(filter(None, stored.values())) for each in week.trend}
    label = (campaign.label or "").lower()
    for ref in refs_ever_labelled(archive.db, label) if label else ():
        if ref in archive.histories and (issue := load_issue(archive.db, ref)):
            for each in week.trend:
                if label in map(str.lower, labels_before(issue, each.end)):
                    members[each][ref] = None

    def at_end_of(each: Week) -> CampaignWeek:
        existing = [ref for ref in members[each] if archive.histories[ref].opened_at < each.end]
        ended = {ref: ending for ref in existing if (ending := endings.before(ref, each.end))}

        def standing(*standings: Standing) -> Refs:
            return tuple(ref for ref, ending in ended.items() if ending.standing in standings)

        return CampaignWeek(
            each,
            issues=(*existing, *absent),
            resolved=standing("fixed", "resolved"),
            fixed=standing("fixed"),
            closed=standing("closed"),
            unsure=standing("unsure"),
            unmeasured=(*standing("unread"), *absent),
            open=tuple(ref for ref in existing if ref not in ended),
        )

    return CampaignProgress(campaign.name, tuple(map(at_end_of, week.trend)), absent)
