import json
from unittest.mock import ANY

import pytest

from fairslate.domain.errors import InvalidRequestError, NotFoundError, VersionMismatchError
from fairslate.domain.preconditions import Precondition
from fairslate.service.policies import delete_policy, get_policy, list_policies, put_policy
from fairslate.service.runtime import Runtime


@pytest.fixture
def runtime(catalog):
    return Runtime(catalog=catalog)


def test_old_versions_stay_readable_until_the_policy_is_deleted(runtime):
    first = put_policy("p", b'\xef\xbb\xbf{"k": 1}', runtime)
    assert first == {"name": "p", "version": 1, "first_version": 1, "stored_at": ANY, "k": 1}
    second = put_policy("p", b'{"k": 2, "description": "Longer"}', runtime)
    assert [get_policy("p", runtime, version) for version in (1, 2)] == [first, second]
    assert first["stored_at"] < second["stored_at"]
    assert [get_policy("p", runtime, version)["k"] for version in (None, 1, 2)] == [2, 1, 2]
    assert runtime.catalog.policy("p") is runtime.catalog.policy("p")
    assert list_policies(runtime) == {"policies": [{"name": "p", "version": 2}]}
    delete_policy("p", runtime)
    for call in (get_policy, delete_policy):
        with pytest.raises(NotFoundError, match="no policy 'p'"):
            call("p", runtime)
    assert put_policy("p", b"{}", runtime)["version"] == 3
    for version in (2, 4):
        with pytest.raises(NotFoundError, match=f"no version {version}; it has 3 to 3"):
            get_policy("p", runtime, version)


def test_if_match_guards_a_write(runtime):
    with pytest.raises(VersionMismatchError, match="no policy"):
        put_policy("p", b"{}", runtime, Precondition("*"))
    put_policy("p", b"{}", runtime)
    for header in ('"1"', "2", 'W/"3"', '"9", "4"', "*"):
        put_policy("p", b"{}", runtime, Precondition(header))
    for header in ('"5"', "", "six"):
        with pytest.raises(VersionMismatchError, match='is at version "6"'):
            put_policy("p", b"{}", runtime, Precondition(header))
        with pytest.raises(VersionMismatchError):
            delete_policy("p", runtime, Precondition(header))
    delete_policy("p", runtime, Precondition('"6"'))


def test_an_answer_can_be_edited_and_sent_back(runtime):
    first = put_policy("p", b'{"k": 1, "constraints": [{"type": "ME", "groups": ["a"], "alpha": 0.1}]}', runtime)
    second = put_policy("p", json.dumps(first | {"k": 5}).encode(), runtime)
    assert second == first | {"k": 5, "version": 2, "stored_at": ANY}
    assert second["stored_at"] > first["stored_at"]


def test_a_bad_policy_is_not_stored(runtime):
    for body in (b"", b"[]", b'{"k": 0}', b'{"candidates": []}', b'{"groups": {"a": {"not": "a"}}}'):
        with pytest.raises(InvalidRequestError):
            put_policy("p", body, runtime)
    assert list_policies(runtime) == {"policies": []}
