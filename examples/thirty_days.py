"""Thirty days in a second: one note is pinned, one is replaced and one fades.

python examples/thirty_days.py
"""

from datetime import UTC, datetime, timedelta

from bide.memory import Memory

SAID = {
    1: "My boat is in berth 42.",
    2: "I live in Lisbon.",
    4: "My boat is in berth 42.",
    6: "I moved to Porto.",
    12: "I tried a pottery class.",
    14: "Hello!",  # The last two exchanges always stay word for word, so the talk has to move on.
    16: "Thanks!",
}

now = datetime(2026, 3, 1, 9, tzinfo=UTC)
with Memory(clock=lambda: now) as memory:
    tiers = {}
    for day in range(1, 31):
        if day in SAID:
            print(f"Day {day:2}  you say   {SAID[day]}")
            memory.observe(SAID[day], role="user")
        memory.settle()

        before, tiers = tiers, {note.content: note.tier for note in memory.notes()}
        binned = [note.content for note in memory.notes(tier="faded")]
        for content in sorted(before.keys() - tiers.keys()):
            print(f"Day {day:2}  {'faded' if content in binned else 'replaced':9} {content}")
        for content, tier in tiers.items():
            if tier != before.get(content):
                print(f"Day {day:2}  {tier:9} {content}")
        now += timedelta(days=1)

    print(f"\nWhere do I live?\n{memory.recall('Where do I live?').text}")
    print(f"\nThe pottery class?\n{memory.recall('pottery class').text or 'Nothing.'}")
    print(f"\nAnd in the bin?\n{memory.recall('pottery class', faded=True).text}")
