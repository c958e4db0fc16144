from datetime import date

import pytest

from rocm_triage.data.tables.releases import (
    find_release,
    newest_release,
    release_of_hip,
    releases,
    version_key,
)


def test_versions_are_not_decimals():
    ordered = ["unknown", "7.1", "7.2.4", "7.9.0", "7.10.0a20251101", "10.0"]
    assert sorted(set(ordered), key=version_key) == ordered
    versions = [release.version for release in releases()]
    assert versions == sorted(versions, key=version_key)


def test_finds_a_release():
    assert (find_release("7.9").date, find_release("7.9").stream) == (date(2025, 10, 20), "therock-preview")
    assert find_release("6.12.12") is None


@pytest.mark.parametrize(
    ("day", "version"), [(date(2025, 11, 1), "7.1.0"), (date(2026, 6, 1), "7.2.4"), (date(2026, 9, 5), "10.0.0")]
)
def test_the_newest_release_is_no_preview_and_no_patch_of_an_older_series(day, version):
    assert newest_release(day).version == version


def test_the_table_has_ends():
    assert newest_release(date(2015, 1, 1)) is None


@pytest.mark.parametrize(
    ("hip", "release"),
    [
        ("6.4.43482", "6.4.0"),
        ("6.2.41134", "6.2"),
        ("6.1.32830", "6.0.0"),
        ("6.1.1", "6.1"),
        ("7.16.1", "10.1"),
        ("8.5.1", None),
    ],
)
def test_decodes_hip(hip, release):
    assert release_of_hip(hip) == release
