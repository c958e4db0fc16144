import pytest

from rocm_triage.classifiers.owners.codeowners import named_paths, owners_of_all, owners_of_parts, read_rules

RULES = read_rules(
    "# Who reviews what\r\n* @lead someone@example.com\r\n/projects/ @core\r\n/projects/rccl/\t@acme/comms # and CI\r\n"
    "*.cmake @builder\r\n/projects/vendored/\r\n"
)


@pytest.mark.parametrize(
    ("text", "components", "owners"),
    [
        ("at /src/me/projects/rccl/src/init.cc:12", (), ["acme/comms"]),
        ("It hangs.", ("rccl",), ["acme/comms"]),
        ("in projects/rccl/cmake/Find.cmake.", (), ["builder"]),
        ("in projects/hip/api.cpp", (), ["core"]),
        ("in projects/vendored/zlib.c", (), []),
        ("in myprojects/rccl.txt", (), []),
    ],
)
def test_the_last_rule_that_matches_decides(text, components, owners):
    assert [each.login for each in owners_of_parts(RULES, named_paths(text), components)] == owners


def test_an_address_is_never_suggested():
    assert [each.login for each in owners_of_all(RULES)] == ["lead"]
