from datetime import UTC, datetime, timedelta


class ManualClock:
    def __init__(self, now=datetime(2026, 3, 2, 10, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)
