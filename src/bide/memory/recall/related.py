"""Everyday words that answer a query without being in it: "kids" is answered by "my daughter"."""

from functools import cache

from bide.memory.words import terms

# The words on the left of a line are also found by those on either side of it.
_RELATED = """
    live home address reside: moved apartment flat house based relocated
    job work career profession occupation employer: employed hired company office
    kid child: son daughter baby toddler
    parent: mom dad mother father
    mom mother mama:
    dad father papa:
    sibling: brother sister
    grandma grandmother granny:
    grandpa grandfather:
    family relative: mom dad mother father brother sister son daughter wife husband aunt uncle cousin
    partner spouse married: wife husband boyfriend girlfriend fiance wedding
    friend buddy pal:
    pet animal: dog cat puppy kitten rabbit hamster parrot turtle snake horse
    dog puppy pup:
    cat kitten kitty:
    car vehicle: drive truck van
    bike bicycle cycling:
    commute: bus tram train subway bike cycle
    like love enjoy prefer favorite preference: fan adore
    dislike hate:
    eat food meal dinner lunch recipe restaurant diet: vegetarian vegan allergic cook dish
    drink beverage: tea coffee wine beer juice
    medication medicine meds pill drug: mg dose prescription tablet
    allergy allergic: intolerant
    health ill sick: doctor hospital pain injury surgery diagnosed
    exercise workout fitness: gym run yoga swim
    sport: football soccer basketball tennis baseball golf swim ski surf
    music song: band album concert jazz rock
    instrument: guitar piano violin cello drums
    movie film: cinema watch
    book novel: read author
    travel trip vacation holiday visit: flight abroad
    study school college university education: degree class course major
    todo task chore errand: need remind
    buy purchase: order
    age old birthday: born
    phone mobile:
    recommend suggest advice advise suggestion recommendation: try should
"""


def related(term: str) -> frozenset[str]:
    return _table().get(term, frozenset())


@cache
def _table() -> dict[str, frozenset[str]]:
    table: dict[str, frozenset[str]] = {}
    for line in _RELATED.strip().splitlines():
        for term in terms(line.partition(":")[0]):
            table[term] = table.get(term, frozenset()).union(terms(line)) - {term}
    return table
