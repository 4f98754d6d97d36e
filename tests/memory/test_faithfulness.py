import pytest

from bide.memory.faithfulness import is_faithful

FAITHFUL = """
so yeah I basically take 5mg of ramipril | I take 5 mg of ramipril.
I stopped taking the tram | I no longer take the tram.
I like tea, but not coffee | I like tea.
I don't eat pork, beef or lamb | I do not eat beef.
Went to Graz yesterday | I went to Graz yesterday.
my manager is priya | Priya is my manager.
I've got two cats, would you believe | I have got 2 cats, would you believe.
Also mein Fahrrad steht im Keller | Mein Fahrrad steht im Keller.
对了，我周六要去修自行车 | 我周六要去修自行车。
"""
UNFAITHFUL = """
hm, fine | I keep bees.
I keep hens | I keep bees.
I love sushi with wasabi and ginger | I hate sushi with wasabi and ginger.
I take 5mg of ramipril | I take 50mg of ramipril.
I take 5mg of ramipril | I take 5g of ramipril.
I take 5mg of ramipril | I take ramipril.
The balance is -20 | The balance is 20.
I pay 50 for gas and 70 for water | I pay 70 for gas.
I had lunch with Oda | I had lunch.
I am not allergic to nuts | I am allergic to nuts.
I am allergic to nuts | I am not allergic to nuts.
I like tea, but not coffee | I like coffee.
I like tea and I don't like coffee | I don't like tea.
I stopped taking the tram | I take the tram.
Ich mag Kaffee nicht | Ich mag Kaffee.
我不喝咖啡 | 我喝咖啡。
Ana owes Bo | Bo owes Ana.
ana owes bo | Bo owes Ana.
Bo owes me money | I owe Bo money.
I owe Bo money | Bo owes me money.
I fly from Oslo to Rome | I fly from Rome to Oslo.
My sister lives in Porto | I live in Porto.
She lives in Porto | I live in Porto.
Ana lives in Porto | I live in Porto.
I lived in Oslo | I live in Oslo.
I used to smoke | I smoke.
I might move to Oslo | I move to Oslo.
The plumber comes tomorrow | The plumber comes.
I take the pill after dinner | I take the pill before dinner.
"""


def pairs(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("passage", "note"), pairs(FAITHFUL))
def test_a_note_may_shorten_its_passage(passage, note):
    assert is_faithful(note, passage)


@pytest.mark.parametrize(("passage", "note"), pairs(UNFAITHFUL))
def test_a_note_may_not_change_its_passage(passage, note):
    assert not is_faithful(note, passage)


def test_only_a_pronoun_or_an_answer_borrows_from_what_came_before():
    assert is_faithful("My aunt Wen keeps goats.", "she keeps goats", context="I saw my aunt Wen.")
    assert not is_faithful("My aunt Bo keeps goats.", "she keeps goats", context="I saw my aunt Wen.")
    assert not is_faithful("I cook vegan dinners.", "I cook dinners", context="You could go vegan.")
    assert is_faithful("I live in Graz.", "In Graz", context="Where do you live?", answers=True)
    assert not is_faithful("I drink coffee and tea.", "No, tea", context="Drink coffee?", answers=True)
