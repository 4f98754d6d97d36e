"""The routes that give memory in totals and pages."""

import httpx2
import pytest

from support.daemon import eventually

pytestmark = pytest.mark.parametrize("backend", ["sqlite", "postgresql"])


@pytest.fixture
def get(daemon):
    headers = {"Authorization": f"Bearer {daemon.operator_key}", "Bide-Presence": "Ada"}
    with httpx2.Client(base_url=f"{daemon.url}/v1", headers=headers, trust_env=False, timeout=60) as http:
        yield lambda path, **query: http.get(path, params=query).json()


def test_the_outlook_and_the_list_agree_with_what_time_then_does(ada, get, clock):
    ada.set_preferences({"memory": {"keep_lasting": False}})
    for text in ("My locker is number 318.", "My bike is a green Brompton."):
        ada.say(text)
        eventually(lambda: not ada.me()["memory"]["backlog"])
        clock.advance(hours=10)
    outlook = get("/outlook", days=7)

    assert [day["notes"] for day in outlook["fading_left"]] == [2] * 7 + [0]
    assert sum(tier["tokens"] for tier in outlook["tiers"].values()) == ada.me()["memory"]["tokens"]
    assert [get("/notes", tier="fading", in_days=days)["total"] for days in (6, 7)] == [2, 0]
    assert "318" in get("/notes", tier="fading", limit=1)["notes"][0]["note"]

    clock.advance(days=7)
    ada.say("Hello.")
    eventually(lambda: get("/notes", tier="faded", search="brompton")["total"])


def test_pages_cover_a_tier_once_and_keep_to_their_presence(ada, get, daemon, model):
    ids = [ada.add_note(f"Straße {number} has 100% of the café's 鍵.")["id"] for number in range(5)]
    other = daemon.raise_presence(model, "Bo").add_note("The party is at the café.")

    for search in ("", "CAFE strasse", "100%", "鍵"):
        pages = [get("/notes", tier="pinned", search=search, offset=at, limit=2) for at in (0, 2, 4)]
        assert [note["id"] for page in pages for note in page["notes"]] == ids[::-1]
        assert {page["total"] for page in pages} == {5}
    assert get("/notes", tier="pinned", search="1_0")["total"] == 0
    assert get(f"/notes/{other['id']}")["type"] == "not_found"
