"""Each file is the store of that release's `demo`, after `outcome example/samples#4 declined`. Never rewrite one."""

import gzip
from pathlib import Path

import pytest

from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.issues import iter_reports, search_reports
from rocm_triage.data.store.runs import load_runs

RELEASED = sorted((Path(__file__).parent / "released").glob("*.db.gz"))


def schema(db):
    return {table.name: {column.name for column in table.columns} for table in db.tables}


@pytest.mark.parametrize("packed", RELEASED, ids=lambda path: path.name)
def test_it_opens_whole_with_todays_schema(packed, tmp_path, db):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    old = open_store(path)
    reports = list(iter_reports(old))
    assert schema(old) == schema(db)
    assert (len(reports), sum(len(report.comments) for report in reports)) == (15, 19)
    assert search_reports(old, "amdgpu-dkms") == ["example/samples#3"]
    assert [run.outcome for run in load_runs(old, "example/samples#11")] == ["no-gpu-checks"]
    assert [each.right for each in load_corrections(old)] == ["declined"]
