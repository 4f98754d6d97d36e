"""Plain HTTP to a daemon, for what the typed client hides."""

import httpx2


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def as_operator(daemon):
    headers = bearing(daemon.operator_key)
    return httpx2.Client(base_url=f"{daemon.url}/v1", headers=headers, trust_env=False, timeout=60)


def problem(response):
    """Its status and type, once it is seen to be problem details."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["type"]
