"""Words for days near today."""

_NEAR = {
    -2: "the day before yesterday, vorgestern, anteayer, avant-hier, позавчера, 一昨日",
    -1: "yesterday, last night, gestern, ayer, ieri, ontem, gisteren, вчера, 昨天, 昨日, 어제",
    0: "today, tonight, this morning, this afternoon, this evening, heute, hoy, aujourd'hui, oggi, hoje, "
    "vandaag, сегодня, 今天, 오늘",
    1: "tomorrow, tmrw, morgen, mañana, demain, domani, amanhã, завтра, 明天, 明日, 내일",
    2: "the day after tomorrow, übermorgen, pasado mañana, après-demain, dopodomani, "
    "послезавтра, 后天, 明後日",
}
NEAR_DAYS = {name: offset for offset, names in _NEAR.items() for name in names.split(", ")}

# Text that ends so names a morning, a habit or a title, and no day.
NOT_A_DATE = r"""
    (?:(?:jeden|guten|am|heute|la|esta|cada|elke|goede) (?:morgen|mañana)
      |(?:every|each|other|black|good|easter|first|second|third|fourth|the last) \w+day
      |(?:of|than) (?:today|tomorrow))$
"""

# They say when, and nothing of what.
WHEN_WORDS = r"""
    \b(?:today|tonight|tomorrow|yesterday|(?:this|last|next) (?:morning|afternoon|evening|night|week|weekend
      |month|year)|these days|ago|earlier|at the moment)\b
"""
