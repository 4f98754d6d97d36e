"""The exact forms that code may act on: an answer to a hold, and free words that cannot change a request."""

import re

from bide.text.dates import MONTHS, WEEKDAY, WEEKDAYS
from bide.text.numerals import in_digits

_ANSWER = re.compile(
    r"\s*(?:(?P<yes>yes|y)(?:(?P<all>,? all)|(?P<numbers>(?:(?:,| |, |,? and )[0-9]{1,4})*))|no|n)"
    r"(?:,? (?:please|thanks|thank you))?[.!]*\s*",
    re.I,
)


def read_answer(text: str, choices: int = 0) -> tuple[bool, list[int]] | None:
    """Returns whether it is a yes and which choices it takes in, as "yes 1 3" and "yes all" do."""
    if (said := _ANSWER.fullmatch(text)) is None:
        return None
    numbers = range(1, choices + 1) if said["all"] else map(int, re.findall("[0-9]+", said["numbers"] or ""))
    return bool(said["yes"]), [*numbers]


_MOST_WORDS = 12
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_QUALIFIER = re.compile(
    # A condition
    r"if|unless|when(?:ever)?|while|once|until|till|except|provided|assuming|after\w*|before|but|then|or"
    # A time
    r"|every\w*|each|per|twice|again|next|later|soon|tomorrow|tmrw?|tomoz?|tonite|to(?:night|day)|noon|midnight|o['’]clock"
    r"|(?:second|minute|hour|day|(?:fort)?night|week(?:day|end)?|month|year|morning|evening)(?:s|ly)?|daily"
    rf"|bi\w+ly|quarterly|annually|starting|{WEEKDAY}|(?:{'|'.join(WEEKDAYS)})s|{'|'.join(MONTHS)}"
    # A question, an example or a second thought
    r"|what|how|why|who|where|example|instance|no|not|\w+n['’]t|dont|never\w*|nvm|nah|jk|kidding|joking"
    r"|actually|wait|maybe|lol",
    re.I,
)


def is_plain(text: str) -> bool:
    """Accepts a few words with no number or punctuation, none of which is a time, a condition or a doubt."""
    words = in_digits(text).split()
    return len(words) <= _MOST_WORDS and all(
        _WORD.fullmatch(word) and not _QUALIFIER.fullmatch(word) for word in words
    )
