from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from snowballstemmer.english_stemmer import EnglishStemmer

from bide.text.sentences import sentence_spans, sentences
from bide.text.words import terms


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Okafor saw me.", "She was late."],
        ["It costs 3.50 euros.", "That is fair."],
        ["I live at 12 Elm St. Apt. 4 in Leeds.", "Come by."],
        ["Write to ana.k@example.org or see https://example.org/a.b?c=1.", "Both work."],
        ["J. R. Hartley wrote it.", "I have a copy."],
        ["I take vitamin D.", "It helps."],
        ["We meet at 5 p.m. on Jan. 3.", "Bring fruit, e.g. pears."],
        ["We close at 5 p.m.", "Come early."],
        ["i moved last week.", "the flat is tiny"],
        ["Well... maybe not!", "Really?"],
        ['She said "stop."', "I did."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_each_item_of_a_list_is_a_sentence_without_its_marker():
    text = "To buy:\r\n1. oat milk\n2) eggs\n- 1.5 kg of flour\n\n-5 degrees outside"
    assert sentences(text) == ["To buy:", "oat milk", "eggs", "1.5 kg of flour", "-5 degrees outside"]


def test_sentences_end_without_a_space_in_chinese_and_japanese():
    assert sentences("我周六有空。你呢？「はい。」行く") == ["我周六有空。", "你呢？", "「はい。」", "行く"]


@given(st.text("ab AB.!?。\n\"'é"))
def test_sentences_are_in_order_and_lose_no_character(text):
    bounds = [bound for span in sentence_spans(text) for bound in span]
    assert bounds == sorted(bounds)
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("piece", [".", ". ", " ", "a", "a.", '."', "é", "1. ", "语"])
def test_a_very_long_run_of_one_thing_is_split_like_a_short_one(piece):
    text = f"Start {piece * 100_000} here. The end"
    assert sentences(text)[-1] == "The end"
    assert terms(text)[-1] == "end"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I was moving the boats", "MOVED a boat"),
        ("Café Zoë in Tromsø", "cafe zoe tromso"),
        ("cafe\u0301", "café"),
        ("Straße", "strasse"),
        ("ＵＳＤＣ", "usdc"),
        ("bought for the children", "buy child"),
    ],
)
def test_spellings_and_forms_of_a_word_give_the_same_term(one, other):
    assert terms(one) == terms(other) != []


def test_scripts_without_spaces_give_bigrams_and_keep_their_latin_words():
    assert terms("把USDC转给房东") == ["把", "usdc", "转给", "给房", "房东"]


def test_vowel_signs_stay_in_their_word():
    assert terms("मेरी किताब") == ["मेरी", "किताब"]


def test_threads_stem_alike():
    letters = "bcdfghklmnprstvz"
    fresh = [f"{a}o{b}a{c}izations" for a in letters for b in letters for c in letters]
    with ThreadPoolExecutor(8) as pool:
        found = [term for (term,) in pool.map(terms, fresh)]
    assert found == EnglishStemmer().stemWords(fresh)
