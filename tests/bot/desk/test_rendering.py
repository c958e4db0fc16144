from datetime import UTC, datetime, timedelta

from rocm_triage.bot.desk.rendering import ago
from rocm_triage.data.times import now


def test_a_near_time_is_a_span_and_a_far_one_a_date():
    assert ago(now() - timedelta(days=59, hours=1)) == "59 d ago"
    assert ago(now() + timedelta(hours=3, minutes=30)) == "in 3 h"
    assert ago(datetime(2024, 3, 5, tzinfo=UTC)) == "on 5 Mar 2024"
