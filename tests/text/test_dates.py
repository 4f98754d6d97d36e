from datetime import UTC, date, datetime

import pytest

from bide.text.dates import named_periods, stamp, written_dates

NOW = datetime(2026, 3, 20, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["3 May 2027", "3rd of may, 2027", "May the 3rd 2027", "MAY 3,2027", "3. May 2027"]
)
def test_a_note_and_a_query_read_a_written_date_alike(text):
    assert written_dates(text) == [(2027, 5, 3, (0, len(text)))]
    assert stamp(text, NOW, ahead=True, past=False)[1].date() == date(2027, 5, 3)
    assert named_periods(text, NOW.date())[0] == [(date(2027, 5, 3), date(2027, 5, 3))]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("a day ago", "03-19"),
        ("eleven days ago", "03-09"),
        ("Twenty-five days ago", "02-23"),
        ("30 days ago", "02-18"),
    ],
)
def test_a_note_and_a_query_count_back_alike(text, day):
    meant = date.fromisoformat(f"2026-{day}")
    assert stamp(text, NOW, ahead=False, past=True)[0] == f"{text} ({meant})"
    assert named_periods(text, NOW.date())[0] == [(meant, meant)]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 years ago",
        "1200 days ago",
        "two hundred days ago",
        "a hundred and five days ago",
        "many years ago",
        "at 10:15 may be",
    ],
)
def test_part_of_a_number_names_no_day(text):
    assert stamp(text, NOW, ahead=True, past=False) == (text, None)
    assert named_periods(text, NOW.date()) == ([], text)


def test_a_word_that_is_no_count_does_not_hide_a_period():
    assert stamp("in last week", NOW, ahead=True, past=False)[0] == "in last week (week of 2026-03-09)"
