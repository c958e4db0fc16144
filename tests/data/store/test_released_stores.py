"""Each file is the store of that release's `demo`, after `outcome example/samples#4 declined`. Never rewrite one."""

import gzip
from pathlib import Path

import pytest

from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.issues import iter_issues, search_issues
from rocm_triage.data.store.runs import load_runs

RELEASED = sorted((Path(__file__).parent / "released").glob("*.db.gz"))


def schema(db):
    return {table.name: {column.name for column in table.columns} for table in db.tables}


@pytest.mark.parametrize("packed", RELEASED, ids=lambda path: path.name)
def test_it_opens_whole_with_todays_schema(packed, tmp_path, db):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    old = open_store(path)
    issues = list(iter_issues(old))
    assert schema(old) == schema(db)
    assert (len(issues), sum(len(issue.comments) for issue in issues)) == (15, 19)
    assert search_issues(old, "amdgpu-dkms") == ["example/samples#3"]
    assert [run.outcome for run in load_runs(old, "example/samples#11")] == ["no-gpu-checks"]
    assert [each.right for each in load_corrections(old)] == ["declined"]
