from decimal import Decimal

import pytest

from bide.text.numerals import numeral, with_digits


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,500.5", "1500.5"),
        (".5", "0.5"),
        ("５0", "50"),
        ("twenty-five", "25"),
        ("a hundred and five", "105"),
        ("one fifty", None),
        ("0,500", None),
        ("1,50", None),
        ("third", None),
        ("5 cats", None),
    ],
)
def test_a_numeral_is_the_whole_text_or_nothing(text, value):
    assert numeral(text) == (value and Decimal(value))


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("two thousand five hundred and twenty euros", "2520 euros"),
        ("5 million and 2 hundred thousand", "5000000 and 200000"),
        ("aged twenty and five", "aged 20 and 5"),
        ("one hundred and me", "100 and me"),
        ("zero seven", "0 7"),
        ("no one came at five o clock", "no one came at 5 o clock"),
        ("hundreds of books in two thirds", "hundreds of books in 2 thirds"),
        ("password Seven", "password Seven"),
    ],
)
def test_only_exact_numerals_become_digits(said, meant):
    assert with_digits(said.split()) == meant.split()
