"""The report's content, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.threads.turns import Wait
from rocm_triage.bot.weekly.measure import flow, signals
from rocm_triage.bot.weekly.measure.answers import Answers, judge_answers
from rocm_triage.bot.weekly.measure.causes import Cause, top_causes
from rocm_triage.bot.weekly.measure.ci import CiWeek, ci_week
from rocm_triage.bot.weekly.measure.decisions import Ask, standing_asks
from rocm_triage.bot.weekly.measure.flow import CampaignProgress, ComplaintWeek, Flow
from rocm_triage.bot.weekly.measure.owners import Share, by_owner
from rocm_triage.bot.weekly.measure.reply_times import ReplyTimes, reply_times
from rocm_triage.bot.weekly.measure.returns import Returned, returned_faults
from rocm_triage.bot.weekly.measure.trust import Trust, assess_trust
from rocm_triage.bot.weekly.read.archive import Archive, Audience, Endings
from rocm_triage.bot.weekly.read.rows import Progress, Refs, Row, longest_waiting, refs_of
from rocm_triage.bot.weekly.read.scene import Scene, read_scene
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data import times
from rocm_triage.data.types.incidents import Incident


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
    is_late: bool  # it is written more than a week after its end
    reply_days: int
    rows: Mapping[str, Row]  # every issue that was open during the trend's weeks
    incidents: Mapping[str, Incident]  # of the rows, by id
    flow: Flow  # of all issues
    internal: Flow
    trend: tuple[ComplaintWeek, ...]
    endings: Mapping[str, Ending]  # of the rows that are closed complaints
    waiting: tuple[tuple[Row, Wait], ...]
    overdue: Refs
    waiting_on_reporter: Refs
    reply_times: ReplyTimes
    asks: tuple[Ask, ...]
    owners: tuple[Share, ...]
    causes: tuple[Cause, ...]
    spikes: tuple[signals.Spike, ...]
    regressions: tuple[signals.Regression, ...]
    returned: tuple[Returned, ...]
    demand: tuple[signals.Demand, ...]
    ci: CiWeek
    answers: Answers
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
            *(member.ref for incident in self.incidents.values() for member in incident.issues),
            *(ref for campaign in self.campaigns for each in campaign.weeks for ref in each.issues),
            *(cause.workaround for cause in self.causes if cause.workaround),
            *(*trust.labels_corrected, *trust.outcomes_corrected, *trust.opening_date_unknown),
            *(*trust.runs_on_gpu, *trust.runs_without_gpu, *trust.runs_skipped),
        }

    @property
    def measured_for_waiting(self) -> Refs:
        """The open complaints that could be found overdue."""
        return refs_of(row for row in self.rows.values() if row.is_open and row.expects_reply and row.turns)


def build_report(
    db: Database, week: Week, config: Config, progress: Progress | None = None, audience: Audience | None = None
) -> WeeklyReport:
    """Reads the threads of only the issues that were open during the trend's weeks, or in those of its decisions."""
    archive = Archive(db, config, audience)
    archive.classifier.index(progress)
    classify_posts(db, archive.classifier)
    endings = Endings(archive)
    scene = read_scene(archive, endings, week, progress)
    rows, complaints = scene.rows, scene.complaints
    asked = (row for row in complaints if row.is_open and row.turns and row.turns.reporter_was_asked and not row.wait)
    trend = tuple(flow.complaint_week(complaints, each, endings) for each in week.trend)
    return WeeklyReport(
        week=week,
        as_of=scene.as_of,
        is_late=times.now() >= week.earlier(-1).end,
        reply_days=config.weekly.reply_days,
        rows={row.ref: row for row in rows},
        incidents=scene.incidents,
        flow=flow.flow_of(rows, week),
        internal=flow.flow_of((row for row in rows if not row.complaint), week),
        trend=trend,
        endings=scene.ended,
        waiting=tuple(longest_waiting(complaints)),
        overdue=scene.overdue,
        waiting_on_reporter=refs_of(asked),
        reply_times=reply_times(complaints, week.recent_start, scene.as_of),
        asks=tuple(standing_asks(scene, trend)),
        owners=tuple(by_owner(complaints, scene.overdue, trend[-1])),
        causes=tuple(top_causes(scene)),
        spikes=tuple(signals.spikes(complaints, scene.incidents, week)),
        regressions=tuple(signals.regressions(complaints, week)),
        returned=tuple(returned_faults(scene)),
        demand=tuple(signals.demand(complaints, scene.complaining, scene.ended, week)),
        ci=ci_week(rows, scene.incidents, week),
        answers=judge_answers(rows, week.recent_start),
        campaigns=tuple(flow.follow_campaign(each, week, archive, endings) for each in config.weekly.campaigns),
        x=_posts_on_x(scene) if scene.posts or config.x else None,
        trust=assess_trust(archive, rows, week),
    )


def _posts_on_x(scene: Scene) -> PostsOnX:
    complaints = scene.complaining
    groups = (scene.posts, complaints, [p for p in complaints if p.replied], [p for p in complaints if p.promoted])
    return PostsOnX(*(tuple(f"x:{post.id}" for post in group if post.created_at in scene.week) for group in groups))
