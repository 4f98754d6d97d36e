import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.memory.compaction.merging import fingerprint

SAME = """
My boat is in berth 42. | my  boat is in BERTH 42!
Ana, my sister, lives in Porto | Ana (my sister) lives in Porto.
I don't eat meat | I do not eat meat
I dont eat meat | I don’t eat meat
I do n't eat meat | I don't eat meat
I don´t eat Ana`s cake | I don't eat Ana's cake
Its late and Ill leave, thats all | It's late and I'll leave, that's all
My co-worker is well-known | My coworker is well known
The boat is in berth 42? | The boat is in berth 42.
I can't swim | I cannot swim
I won't fly | I will not fly
I'm a nurse and she's been a vet | I am a nurse and she has been a vet
Ana's a doctor | Ana is a doctor
My sister's cat is grey | my sisters cat is gray
The user prefers Python | User prefers Python
Oda is a treasurer | Oda is treasurer
By the way, I actually live in Graz | I live in Graz
Well, I really like tea | I like tea
Remember that the code is 0042 | The code is 0042
I think that we should sell | I think we should sell
I have two cats | I have 2 cats
The rent is two thousand five hundred and twenty euros | The rent is €2,520.00
She is twenty-one | She is 21
I live on the third floor | I live on the 3rd floor
I take 5mg | I take 5 milligrams
The fee is 5% | The fee is 5 percent
The wedding is on June 14th, 2027 | The wedding is on the 14th of June 2027
The wedding is on 14 Jun 2027 | The wedding is on 2027-06-14
Lunch is at 1 p.m. | Lunch is at 13:00
On Mondays, I swim | I swim on Mondays
In 1990 Bo moved to Oslo | Bo moved to Oslo in 1990
At work I use Linux | I use Linux at work
I am allergic to nuts and eggs | I am allergic to eggs and nuts
I live in the U.S. | I live in the US
The film is "Route 66" | The film is Route 66
Mein Fahrrad steht in der Straße | MEIN FAHRRAD STEHT IN DER STRASSE.
我周六要去修自行车。 | 我周六 要去修自行车！
ＵＳＤＣ is fine | usdc is fine
Pay 0xAbCd12eF34 | pay 0xabcd12ef34
"""
DIFFERENT = """
The limit is 5000 USDC | The limit is 50 USDC
I take 5mg | I take 50mg
I take 5 mg | I take 5 g
I take .5 mg | I take 5 mg
I take 1.5 mg | I take 15 mg
It costs 1,50 | It costs 150
It costs 1.500 | It costs 1500
It is -5 outside | It is 5 outside
It is −5 outside | It is 5 outside
The balance is -$20 | The balance is $20
It costs $5 | It costs €5
The score was 5-3 | The score was 3-5
Take 1/2 | Take 1-2
The area is 10² | The area is 102
He is 6' | He is 6"
The code is 0042 | The code is 42
The code is one two | The code is 12
The code is twenty zero | The code is 20
We run 3.10 | We run 3.1
The line does 5 Mb | The line does 5 MB
It draws 5 mW | It draws 5 MW
Keep x < 5 | Keep x > 5
Use a != b | Use a = b
It is (2+3)*4 | It is 2+3*4
Wake me at 6 am | Wake me at 6 pm
Wake me at 12 am | Wake me at 12 pm
Wake me at 6 am | Wake me at 6:00
Due 2027-06-07 | Due 2027-07-06
Due 6/7/2027 | Due 7 June 2027
I am not allergic to nuts | I am allergic to nuts
I can't come | I can come
I am not really hungry | I am not hungry
No, smoking is allowed | No smoking is allowed
No one is ready | No. 1 is ready
The man is not able | The man is notable
I have few friends | I have a few friends
Ana owes Bo | Bo owes Ana
ana owes bo | ana owes jo
Does Ana owe Bo? | Ana does owe Bo.
I will re-sign today | I will resign today
The cat is now here | The cat is nowhere
Plan A B | Plan AB
Ana and Bo like tea and coffee, respectively | Ana and Bo like coffee and tea, respectively
The flight is from Oslo to Rome | The flight is from Rome to Oslo
I live in Lisbon | I lived in Lisbon
I will move | I moved
She's finished | She is finished
My sister's cat | My sisters' cat
In 1990 Bo met the man who left | Bo met the man who left in 1990
I like black tea and coffee | I like black coffee and tea
Take the A train | Take the train
I need hepatitis A vaccine | I need hepatitis vaccine
My blood type is A- | My blood type is A
My blood type is AB+ | My blood type is AB-
I write C++ | I write C
I write C# | I write C
I feel 😀 | I feel 😞
I feel :) | I feel :(
Run ls -r | Run ls -R
The file is /etc/App | The file is /etc/app
Write to a.b@example.com | Write to a-b@example.com
See https://example.com/aB | See https://example.com/ab
The password is Hunter | The password is hunter
The voucher is aB3dE5 | The voucher is Ab3De5
Está en el año | Está en el ano
मुझे काम है | मुझे कम है
... | !!!
"""


def pairs(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("one", "other"), pairs(SAME))
def test_two_ways_to_write_a_statement_share_a_fingerprint(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(("one", "other"), pairs(DIFFERENT))
def test_statements_that_differ_do_not(one, other):
    assert fingerprint(one) != fingerprint(other)


PIECES = [
    *"-'\".,:$ /",
    "'s",
    "n't",
    "'t",
    "one",
    "twenty",
    "hundred",
    "and",
    "the",
    "on",
    "May",
    "5",
    "pm",
    "oh",
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_text_has_a_fingerprint_that_spacing_does_not_change(text):
    assert fingerprint(text) == fingerprint(f"\n {text.replace(' ', '  ')}\t")
