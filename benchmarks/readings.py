"""What the benchmarks share for measuring the reader by batch, with no endpoint.

`export` leaves requests.jsonl and readings.db in a folder. Have a model answer the requests, and then run
`rocm-triage reader --import RESULTS --db FOLDER/readings.db`.
"""

import json
import statistics

from rocm_triage.bot.config import Config, ReaderSettings
from rocm_triage.bot.reader.batch import exported
from rocm_triage.bot.reader.second import Reader, report_of
from rocm_triage.data.store import open_store
from rocm_triage.data.store.readings import load_readings, save_reading


def add_model_option(parser):
    parser.add_argument("--model", default="benchmark", help="the name that the requests ask for")


def batch_reader(db, model):
    return Reader(Config(reader=ReaderSettings(url="http://localhost/never-called", model=model)), db)


def requests_for(reader, issue, triage):
    return [each for each in reader.unread(issue, triage, report_of(issue)) if each.task == "issue"]


def export(requests, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with open_store(folder / "readings.db") as db:
        lines = [json.dumps(each) + "\n" for each in exported(db, requests)]
    (folder / "requests.jsonl").write_text("".join(lines), encoding="utf-8")
    print(f"{len(lines)} requests, of about {sum(each.tokens for each in requests):,} tokens, are in {folder}")


def as_read(db, imported, issue, triage):
    """The triage after the reading in the store `imported`, and its tokens: None if there is no reading."""
    row = next((each for each in load_readings(imported, issue.ref, "issue") if each.reply), None)
    if not row:
        return triage, None
    save_reading(db, row)
    return batch_reader(db, row.model).consult(issue, triage, ask=False).triage, row.tokens


def describe_tokens(counts):
    read = [each for each in counts if each is not None]
    figures = f"a median of {statistics.median(read):,.0f} tokens each, and at most {max(read):,}" if read else "none"
    return f"{len(read)} of {len(counts)} issues have a reading: {figures}"
