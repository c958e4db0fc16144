import pytest

from support.supplied import bench_in


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with bench_in(tmp_path, monkeypatch) as found:
        yield found
