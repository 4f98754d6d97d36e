"""A write that is based on an earlier reading undoes no change that was made since."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bide.errors import Stale


def test_of_writes_based_on_one_reading_only_the_first_is_saved(ada, model, http):
    ada.wallet.create("devnet")
    ada.add_note("The boat is in berth 1.", key="boat")
    policy = {"per_tx_cap": "1 USDC", "allow": ["transfer"]}
    forms = [
        (ada.preferences, lambda n, **on: ada.set_preferences({"memory": {"fade_days": 20.5 + n}}, **on)),
        (ada.routes, lambda n, **on: ada.set_route("scripted", base_url=model.url, context=9000 + n, **on)),
        (
            ada.wallet.policy,
            lambda n, **on: ada.wallet.set_policy({**policy, "daily_cap": f"{n} USDC"}, **on),
        ),
        (lambda: ada.note("boat"), lambda n, **on: ada.edit_note("boat", f"It is at quay {n}.", **on)),
        (lambda: ada.note("founding"), lambda n, **on: ada.edit_standing("founding", f"Be {n}.", **on)),
    ]
    for read, write in forms:
        seen = read()
        with ThreadPoolExecutor() as pool:
            attempts = [pool.submit(write, number, based_on=seen) for number in (2, 3, 4)]
        assert sorted(type(each.exception()).__name__ for each in attempts) == ["NoneType", "Stale", "Stale"]
        saved = read()
        with pytest.raises(Stale):
            write(5, based_on=seen)
        assert read() == saved
        write(6, based_on=saved)
        write(7)

    tag = http.get("/preferences").headers["etag"]
    answers = [
        http.patch("/preferences", json={"tone": "dry"}, headers={"If-Match": f"W/{tag}"}) for _ in "12"
    ]
    assert [answer.status_code for answer in answers] == [200, 412]


@pytest.mark.database("sqlite")
def test_a_route_keeps_what_a_change_does_not_name(ada, model):
    def saved(name="scripted", **changes):
        route = ada.set_route(name, base_url=model.url, **changes)["chat"]
        return route["effort"], None if route["context_assumed"] else route["context"]

    assert saved(context=9000) == (None, 9000)
    assert saved(effort="high") == ("high", 9000)
    assert saved(context=8000) == ("high", 8000)
    assert saved(effort="low", reset=True) == ("low", None)
    assert saved("another") == (None, None)
