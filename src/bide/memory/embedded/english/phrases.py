"""What people say around a statement. These are tried on the text as it was typed, in any letter case."""

from bide.memory.embedded.english.vocabulary import MONTHS, RELATIONS, WEEKDAYS

_PAUSE = r"\s*(?:[,:;!.…–—]+|\s-)\s*"
_THAT = r"(?:\s+that\b|\s*[,:;–—-])?\s+"

ASKING_TO_REMEMBER = rf"""
    (?:(?:please|pls|can you|could you|will you|i (?:want|need) you to|i['’]d like you to|just|always
      |and),? )*(?:remember(?: this)?|(?:don['’]?t|do not|never) (?:ever )?forget|(?:keep|bear) in mind
      |make a note|take note|note(?: down| this)?(?= that|:)|save this|write (?:this )?down
      |memori[sz]e(?: this)?|for future reference|merke? dir|vergiss nicht|recuerda|no olvides|souviens-toi
      |retiens|n['’]oublie pas|ricorda(?:ti)?|lembre-se|onthoud|запомни)
      (?!\s+(?:to|when|how|what|where|why|who|if|about|me|you)\b)(?:,?\s+(?:dass|que|che|dat|что)\b)?{_THAT}
    | (?:请|請)?(?:记住|記住|覚えておいて|기억해)[,:，：、]?\s*
"""
REMEMBER_THAT = r"""
    (?:(?:please|pls|so|and) )*(?:remember|don['’]?t forget|do not forget|note|save|keep)
      (?: (?:that|this|it))?(?: in mind| down| for (?:me|later|next time))?(?:,? (?:please|ok|okay))?[.!?\s]*$
"""

LEAD_IN = rf"""
    (?:(?:hi|hey|hello|thanks|thank you|wow|whoa|woah|yay|woohoo|aw+|congrats|yeah|yes|yep|yup|oh|morning)
      (?:,? (?-i:[A-Z][a-z]+)| there)?
      |no|nope|well|right|sure|look|listen|see|sorry|wait|great|cool|nice|exactly|absolutely|definitely
      |totally|as for me|in the meantime
      |true|indeed|you know(?: what)?|i mean|guess what|(?:good|big|bad|quick|some) news
      |(?:quick |small |an )?(?:update|correction|note|reminder)|in fact|for (?:example|instance)|of course
      |again|my (?:bad|mistake)|i misspoke|i got (?:it|that|the \w+) wrong|i was wrong|typo|important|heads up
      |(?:scratch|scrap|strike) that|change of plans?|on second thoughts?|to be (?:honest|clear|fair)
      |one more thing|on (?:a|an|that|another) (?:\w+ )?(?:note|topic|subject)|that said|besides|however
      |funny enough|fun fact|ps|p\.s|(?:speaking|talking) (?:of|about) [^,;.!]{{1,70}}
      |(?:that|this|which|it) reminds me|(?:just )?(?:as )?a reminder|wie gesagt|übrigens|por cierto
      |como (?:te )?dije|au fait|comme je (?:l['’]ai dit|disais)|a proposito|come (?:ho detto|dicevo)
      |кстати){_PAUSE}
    | (?:oh|ah|ok|okay|so|and|but|also|plus|anyway|anyways|actually|honestly|btw|fyi|tbh|um+|hm+|ugh|lol|haha
      |yeah|yep|oops|hey|by the way|for the record|just so you know|for your information|before i forget
      |in case you forgot|(?:like|as) i(?:['’]ve)? (?:said|mentioned|told you)(?: before| earlier| yesterday)?
      |as you (?:know|may recall))(?! (?:far|many|much|long)\b)(?:{_PAUSE}|\s+)
    | (?:(?:that|this|which|it) (?:actually |also )?reminds me|(?:it )?turns out|did i (?:tell you|mention)
      |have i (?:told you|mentioned)|you should know|i (?:forgot|wanted|meant) to (?:say|mention|tell you)
      |i should (?:mention|say)|i(?:['’]ve)? (?:actually |just )*(?:remembered|reali[sz]ed|noticed)
      |i (?:have to|must) (?:say|admit)|i (?:already )?told you|you know|(?:just )?
      (?:letting|to let) you know)(?:\s+how much|\s+that)?,?\s+(?=(?:i|we|my|our|the)\b)
    | (?:can|could|would|will) you (?:please )?
      (?=(?:call me|always|never|stop|remind me to|alert|notify|cancel|remove|delete)\b)
    | (?:对了|顺便说一下|ちなみに|そういえば)[,，、]?
"""
TAIL = r"""
    (?:,\s*|\s+)(?:by the way|btw|fyi|lol|haha+|tbh|just so you know|for the record
      |(?:like|as) i (?:said|mentioned))[.!\s]*$
    | ,\s*(?:thanks|thank you|you know|ok|okay|though|actually|honestly|remember)[.!?\s]*$
"""

ASKING = r"""
    (?:what|where|when|who|which|why|how)(?:['’]?s| (?:is|are|was|were|do|does|did|can|could|should|would|will
      |am|has|have|about|much|many|long|often|time|day))\b(?! more,| (?:i|we) (?:lov|lik|enjoy|hat|miss))
    | (?:is|are|was|were|am|do|does|did|can|could|should|would|will|shall|have|has) (?:i|you|we|it|there)\b
    | (?:is|are|does) (?:my|the|that|this)\b
    | (?:please )?(?:remind|tell) me (?:again )?(?:what|where|when (?:my|the|i)\b.* is\W*$|who|which|how|of
      |about)\b
    | i (?:forgot|forget|can['’]?t remember|wonder|was wondering) (?:what|where|when|who|which|how|if
      |whether)\b
    | ¿ | .*[吗嗎呢][。\s]*$ | .*(?:ですか|ますか|나요|까요)[。.\s]*$
"""

FOREIGN_PLEASANTRIES = """
    hallo guten morgen tag abend nacht danke schon vielen dank bitte tschuss alles klar gut super genau ja
    nein hola buenos buenas dias tardes noches gracias muchas adios vale bien hasta luego perfecto claro
    bonjour bonsoir salut merci beaucoup bonne nuit journee revoir oui accord tres
    ciao buongiorno buonasera grazie mille bene ola bom boa dia noite obrigado obrigada muito
    hoi bedankt dankjewel goedemorgen hej tack takk dziekuje czesc tesekkurler merhaba
    привет спасибо большое пока хорошо здравствуите доброе утро да нет
    你好 您好 谢谢 謝謝 谢谢你 好的 再见 早上好 晚安 没问题
    こんにちは こんばんは おはよう
    おはようございます ありがとう ありがとうございます はい 了解 おやすみ
    안녕 안녕하세요 감사합니다 고마워 고마워요 네 شكرا مرحبا
"""

# A question of the other side, and the sentence that a bare answer to it makes.
ANSWERS = (
    (r"where do you live", "I live in {answer}"),
    (r"where do you (work|study)", "I {0} at {answer}"),
    (r"where are you from", "I am from {answer}"),
    (r"what (?:should|shall|do|can|may) i call you", "Call me {answer}"),
    (r"how old are you", "I am {answer}"),
    (r"what do you do(?: for (?:a living|work))?", "I work as {answer}"),
    (r"what are you allergic to", "I am allergic to {answer}"),
    (r"(?:do you have )?any allergies", "I am allergic to {answer}"),
    (
        r"(?:wh(?:at|o|en|ere|ich)|how (?:old|much)|what (?:time|day))(?:['’]s| is) your ([\w'’ -]{2,40})",
        "My {0} is {answer}",
    ),
    (r"(?:what|who|when|where) are your ([\w'’ -]{2,40})", "My {0} are {answer}"),
    (r"(?:when|where|what time|what day)(?:['’]s| is) the ([\w'’ -]{2,40})", "The {0} is {answer}"),
    (
        r"(?:what|which) (?:[\w ]{2,30} )?do you (use|drive|prefer|like|play|speak|take|study|teach)",
        "I {0} {answer}",
    ),
)
YES = r"(?:yes|yeah|yep|yup|i do|i am|very much|absolutely|definitely)(?:,? i (?:do|am))?"
NO = r"(?:no|nope|not at all|not really)(?:,? i(?: don['’]?t|['’]?m not))?"
# A yes-or-no question, and what a yes and a no to it say.
CONFIRMATIONS = (
    (
        r"do you ((?:still )?(?:like|enjoy|eat|drink|drive|smoke|speak|play|live|work|own)\b[\w'’ -]{0,40})",
        "I {0}",
        "I don't {0}",
    ),
    (
        r"are you ((?:still )?(?:allergic to [\w ]{2,30}|vegan|vegetarian|married|retired))",
        "I am {0}",
        "I am not {0}",
    ),
)
EVASION = r"""
    not | no | yes | nothing | none | nope | why | what | thanks | thank | ok | okay | sure | hmm+ | dunno
    | idk | secret | guess | later | skip
"""

PERSON = rf"""
    \b(?:my|our) (?:(?:best|little|big|older|younger|new) )?(?:{"|".join(sorted(RELATIONS))}|mum|mom|dad|boss
      |grandma|grandpa)\b(?!['’]s)(?: (?-i:[A-Z][a-z]+))?
"""

_STAMP = r"(?: \(\d{4}-\d\d-\d\d\))?"
# Values as they are typed, the most telling sort first.
VALUES = (
    r"\b0x[0-9a-f]{4,} | [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    rf"""
        \b\d\d?(?:st|nd|rd|th)? (?:of )?(?:{"|".join(MONTHS)})\b
        | \b(?:{"|".join(MONTHS)}) \d\d?(?:st|nd|rd|th)?\b
    """,
    rf"\b(?:(?:next |this )?(?:{'|'.join(WEEKDAYS)})s?|tomorrow|today|tonight)\b{_STAMP}",
    rf"\b(?:{'|'.join(month for month in MONTHS if month != 'may')})\b",
    r"\b\d\d?(?::\d\d)? ?[ap]m\b | \b\d\d?:\d\d\b",
    r"(?<![\w(:.,-])\d+(?:[.,]\d+)*(?:k\b)?(?![\d:-])",
)

TELLING_QUESTION = r"remember|mind|did i|have i|(?:can|could|would|will) you"
URGENT = r"\b(?:remember|forget|allergic|my name|call me|i take)\b"
# Musing that leads up to a statement: "It makes me think of how much I like jazz".
MUSING = r"""
    .{0,100}?\b(?:how much|why|how) (?=I (?:\w+ly |just )*(?:like|love|enjoy|prefer|hate|dislike
      |need to)d? (?!(?:it|them|him|her|that|this|you)\b))
"""
INTRODUCTION = (
    r"(?:hi|hello|hey)(?: there)?[,!.]? (?:i['’]?m|i am) (?-i:([A-Z][a-z]+(?: [A-Z][a-z]+)?))[.!]*$"
)
ADDRESS = r"^(\w{3,30})(?:, |(?=[.!]*$)) | , (\w{3,30})(?=[,.!?]|$)"
