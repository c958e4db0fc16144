"""Where the demo's links to other sites end."""

from starlette.responses import Response

from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.routes import get
from rocm_triage.bot.desk.visit import Visit


@get("/outside")
def outside(visit: Visit) -> Response:
    if not visit.config.is_demo:
        raise NotHere
    return visit.render("outside.html", address=visit.query.get("to", ""))
