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
    12: "I had pancakes for breakfast.",
    14: "Hello!",  # The last two exchanges always stay word for word, so the talk has to move on.
    16: "Thanks!",
}

now = datetime(2026, 3, 1, 9, tzinfo=UTC)
with Memory(clock=lambda: now) as memory:
    live = {}
    for day in range(1, 31):
        if day in SAID:
            print(f"Day {day:2}  you say   {SAID[day]}")
            memory.observe(SAID[day], role="user")
        memory.settle()

        before, live = live, {note.id: note for note in memory.notes()}
        for gone in (note for note in before.values() if note.id not in live):
            successors = [note for note in memory.history(gone.id) if note.id != gone.id]
            print(f"Day {day:2}  {'replaced' if successors else 'faded':9} {gone.content}")
        for note in live.values():
            if note.id not in before or note.tier != before[note.id].tier:
                print(f"Day {day:2}  {note.tier:9} {note.content}")
        now += timedelta(days=1)

    print(f"\nWhere do I live?\n{memory.recall('Where do I live?').text}")
    print(f"\nThe pancakes?\n{memory.recall('pancakes for breakfast').text or 'Nothing.'}")
    print(f"\nAnd in the bin?\n{memory.recall('pancakes for breakfast', faded=True).text}")
