"""The report's content, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.threads.turns import Wait
from rocm_triage.bot.weekly.measure import flow, signals
from rocm_triage.bot.weekly.measure.causes import Cause, top_causes
from rocm_triage.bot.weekly.measure.flow import CampaignProgress, ComplaintWeek, Flow
from rocm_triage.bot.weekly.measure.reply_times import ReplyTimes, reply_times
from rocm_triage.bot.weekly.measure.trust import Trust, assess_trust
from rocm_triage.bot.weekly.read.archive import Archive, Audience, Endings
from rocm_triage.bot.weekly.read.rows import Progress, Refs, Row, longest_waiting, read_rows, refs_of
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data import times
from rocm_triage.data.store.posts import PostRecord, post_records

_COMPLAINING = {"problem", "request", "question", "complaint"}


@dataclass(frozen=True)
class PostsOnX:
    """One for each author and conversation."""

    posts: Refs
    complaints: Refs
    replied: Refs  # of the complaints
    promoted: Refs  # to an issue, and so in the flow too


@dataclass(frozen=True)
class WeeklyReport:
    week: Week
    as_of: datetime  # the week's end, or now
    reply_days: int
    rows: Mapping[str, Row]  # every issue that was open during the trend's weeks
    flow: Flow  # of all issues
    internal: Flow
    trend: tuple[ComplaintWeek, ...]
    endings: Mapping[str, Ending]  # of the rows that are closed complaints
    waiting: tuple[tuple[Row, Wait], ...]
    waiting_on_reporter: Refs
    reply_times: ReplyTimes
    causes: tuple[Cause, ...]
    spikes: tuple[signals.Spike, ...]
    regressions: tuple[signals.Regression, ...]
    demand: tuple[signals.Demand, ...]
    campaigns: tuple[CampaignProgress, ...]
    x: PostsOnX | None  # None when X is not read
    trust: Trust

    @property
    def complaints(self) -> ComplaintWeek:
        return self.trend[-1]

    @property
    def issues_named(self) -> set[str]:
        """Every issue that a page may name."""
        trust = self.trust
        return {
            *self.rows,
            *(ref for campaign in self.campaigns for each in campaign.weeks for ref in each.issues),
            *(cause.workaround for cause in self.causes if cause.workaround),
            *(*trust.labels_corrected, *trust.outcomes_corrected, *trust.opening_date_unknown),
            *(*trust.runs_on_gpu, *trust.runs_without_gpu, *trust.runs_skipped),
        }

    @property
    def measured_for_waiting(self) -> Refs:
        """The open complaints that could be found overdue."""
        return refs_of(row for row in self.rows.values() if row.is_open and row.expects_reply and row.turns)

    @property
    def overdue(self) -> Refs:
        limit = timedelta(days=self.reply_days)
        return refs_of(row for row, wait in self.waiting if self.as_of - wait.since > limit)


def build_report(
    db: Database, week: Week, config: Config, progress: Progress | None = None, audience: Audience | None = None
) -> WeeklyReport:
    """Reads the threads of only the issues that were open during the trend's weeks."""
    archive = Archive(db, config, audience)
    as_of = min(week.end, max(times.now(), week.start))
    first = week.trend[0].start
    refs = [ref for ref, history in archive.histories.items() if history.open_during(first, week.end)]
    rows = read_rows(archive, refs, week.end, progress)
    complaints = [row for row in rows if row.complaint]
    endings = Endings(archive)
    ended = {row.ref: ending for row in complaints if (ending := endings.before(row.ref, week.end))}
    classify_posts(db, archive.classifier)
    posts = post_records(db, week.recent_start, week.end)
    complaining = [post for post in posts if post.intent in _COMPLAINING]
    asked = (row for row in complaints if row.is_open and row.turns and row.turns.reporter_was_asked and not row.wait)
    return WeeklyReport(
        week=week,
        as_of=as_of,
        reply_days=config.weekly.reply_days,
        rows={row.ref: row for row in rows},
        flow=flow.flow_of(rows, week),
        internal=flow.flow_of((row for row in rows if not row.complaint), week),
        trend=tuple(flow.complaint_week(complaints, each, endings) for each in week.trend),
        endings=ended,
        waiting=tuple(longest_waiting(complaints)),
        waiting_on_reporter=refs_of(asked),
        reply_times=reply_times(complaints, week.recent_start, as_of),
        causes=tuple(top_causes(complaints, complaining, ended, week.recent_start, archive.may_name)),
        spikes=tuple(signals.spikes(complaints, week)),
        regressions=tuple(signals.regressions(complaints, week)),
        demand=tuple(signals.demand(complaints, complaining, ended, week)),
        campaigns=tuple(flow.follow_campaign(each, week, archive, endings) for each in config.weekly.campaigns),
        x=_posts_on_x([post for post in posts if post.created_at in week]) if posts or config.x else None,
        trust=assess_trust(archive, rows, week),
    )


def _posts_on_x(posts: list[PostRecord]) -> PostsOnX:
    complaints = [post for post in posts if post.intent in _COMPLAINING]
    groups = (posts, complaints, [p for p in complaints if p.replied], [p for p in complaints if p.promoted])
    return PostsOnX(*(tuple(f"x:{post.id}" for post in group) for group in groups))
