"""What a load balancer and Prometheus see."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.daemon import eventually
from support.http import bearing, problem

NO_KEY = {"Authorization": ""}


def test_metrics_open_to_their_own_key_and_the_operators_and_hold_no_words(ada, http, daemon, home):
    url, own = f"{daemon.url}/metrics", bearing((home / "secrets" / "metrics.key").read_text())
    ada.say("My sailboat is called Perpetua.")

    assert problem(http.get(url, headers=NO_KEY)) == (401, "auth")
    assert problem(http.get(url, headers={"Authorization": b"Bearer cl\xe9"})) == (401, "auth")
    assert problem(http.get(url, headers=bearing(ada.create_key(["admin"])["secret"]))) == (403, "scope")
    assert problem(http.get("/daemon", headers=own)) == (401, "auth")
    assert http.get(url).status_code == 200

    def samples():
        text = http.get(url, headers=own).text
        assert "Perpetua" not in text
        assert "Ada" not in text
        return {s.name: s.value for family in text_string_to_metric_families(text) for s in family.samples}

    found = eventually(lambda: (now := samples()).get("bide_turn_seconds_count") and now)
    assert [found[f"bide_{name}"] for name in ("presences", "workers", "stimuli_waiting")] == [1, 1, 0]
    assert found["bide_turn_seconds_count"] == 1


@pytest.mark.parametrize("backend", ["postgresql"])
def test_health_needs_no_key_and_follows_the_database(daemon, http, postgres):
    url = f"{daemon.url}/health"
    assert http.get(url, headers=NO_KEY).json() == {"status": "ok"}

    postgres.crash()
    try:
        down = http.get(url, headers=NO_KEY)
    finally:
        postgres.start()

    assert problem(down) == (503, "unavailable")
    assert "127.0.0.1" not in down.text
    assert http.get(url, headers=NO_KEY).status_code == 200
