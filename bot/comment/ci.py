"""What a CI failure is told: that an earlier issue shows its error. One error can have several causes."""

from collections.abc import Sequence

from rocm_triage.bot.markdown import code
from rocm_triage.data.types.ci import SameError

_LINE_CHARACTERS = 300
FOOTER = "<sub>The same error can have another cause. Reply if any of this is wrong.</sub>"


def render_same_error(same: SameError, issue_lines: Sequence[str]) -> str:
    earlier = "an earlier issue shows" if len(issue_lines) == 1 else "earlier issues show"
    where = f"{code(same.test)} failed with it in:" if same.test else "It was reported in:"
    headline = f"**Automated triage: {earlier} the same error.**"
    return "\n\n".join([headline, f"> {code(same.line, _LINE_CHARACTERS)}", where, "\n".join(issue_lines)])
