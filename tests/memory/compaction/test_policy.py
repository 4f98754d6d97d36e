import dataclasses
import json

import pytest

from bide.errors import InvalidRequest
from bide.memory.compaction.planning import CompactionPolicy


def test_defaults():
    assert CompactionPolicy().to_json() == {
        "max_memories": None,
        "min_score_to_keep": 0.2,
        "merge_duplicates": True,
        "stale_after_days": 180,
        "preserve_memory_types": ["operational", "preference"],
        "preserve_tags": [],
    }


def test_a_policy_survives_json():
    policy = CompactionPolicy(
        max_memories=5,
        min_score_to_keep=0,
        merge_duplicates=False,
        stale_after_days=None,
        preserve_memory_types={"episodic"},
        preserve_tags=("ops",),
    )
    copy = CompactionPolicy.from_json(json.loads(json.dumps(policy.to_json())))
    assert copy == policy != CompactionPolicy()
    assert hash(copy) == hash(policy)


def test_a_policy_is_frozen_and_a_changed_copy_is_checked():
    policy = CompactionPolicy()
    with pytest.raises(dataclasses.FrozenInstanceError):
        policy.max_memories = 1
    assert dataclasses.replace(policy, max_memories=3).max_memories == 3
    with pytest.raises(InvalidRequest, match="max_memories"):
        dataclasses.replace(policy, max_memories=-3)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *(("max_memories", value) for value in (0, -1, 2.5, True, "5", float("inf"))),
        *(("min_score_to_keep", value) for value in (-0.1, 1.01, float("nan"), "0.2", None, True)),
        *(("merge_duplicates", value) for value in ("no", 0, None)),
        *(("stale_after_days", value) for value in (0, float("nan"), [])),
        *(("preserve_memory_types", value) for value in ("preference", None, [3], ["gossip"])),
        *(("preserve_tags", value) for value in ("ops", [" "], [None], {"ops": True})),
    ],
)
def test_a_bad_value_is_refused_by_name(setting, value):
    with pytest.raises(InvalidRequest, match=setting) as refusal:
        CompactionPolicy(**{setting: value})
    json.dumps(refusal.value.value, allow_nan=False)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"max_memorys": 5}, "'max_memorys'.*Did you mean max_memories"),
        ({"self": 1}, "no setting 'self'.*preserve_tags"),
        ({"preserve_memory_types": ["gossip"]}, "episodic, semantic.*'gossip'"),
        ([1], "must be an object"),
    ],
)
def test_an_unknown_name_is_refused_with_the_known_ones(data, message):
    with pytest.raises(InvalidRequest, match=message):
        CompactionPolicy.from_json(data)


def test_mnenos_two_extra_arguments_are_understood():
    assert CompactionPolicy(discard_stale=False, explain=True) == CompactionPolicy(stale_after_days=None)
