"""The attributes that people state most often, and the phrases that state them.

Patterns are tried in order on `spelling.plain` text. The words that one matches give way to the attribute's
name, so that paraphrases compare alike; a value that must stay is matched by a lookahead.
"""

from typing import NamedTuple

from bide.memory.embedded.english.grammar import listed
from bide.memory.embedded.english.vocabulary import OCCUPATIONS


class Attribute(NamedTuple):
    name: str
    single: bool
    """It holds one value at a time for each subject."""
    pattern: str


_JOB = "(?:" + "|".join(sorted(OCCUPATIONS)) + ")"
# Before the name of a job, these make it a pastime or a skill.
_PASTIME = r"""
    amateur | keen | avid | hobby | volunteer | aspiring | budding | weekend | home | good | great | decent
    | brilliant | bad | terrible | awful | poor | slow | fast | nervous | careful | confident
"""
_DIETS = "vegetarian|vegan|pesc[ae]tarian|veggie|keto|paleo|carnivore|omnivore|flexitarian|plant.based"
_BY = r"(?:by (?:car|bus|train|tram|bike|metro|subway|tube|ferry|bicycle|scooter)|on foot)"
_NOT_A_NOUN = "".join(
    rf"(?<!\b{word} )"
    for word in sorted(listed("would will a the my our your their of in with much for me us"))
)

LIKING = rf"""
    (?<!would )(?<!will )(?:ador(?:e|es|ed|ing)|enjoy(?:s|ed|ing)?|prefer(?:s|red|ring)?)
    | {_NOT_A_NOUN}lov(?:e|es|ed|ing)(?!,| (?:and|is|from|ones)\b) | in love with
    | (?:(?<=\bi )|(?<=\bwe )|(?<=\bnot )|(?<=\bto )|(?<=\bdo )|(?<=\balso )|(?<=\bstill )|(?<=\bnow )
      |(?<=\band )|(?<=\bonly ))like(?! (?:i|you|that i|to (?:add|know|ask))\b)
    | likes | liked | liking | (?:big |huge )?fans?(?: of|(?=\W*$)|(?= now))
    | (?:lover|addict|enthusiast|buff)
    | (?:am|is|are|be|been|not|get|got|gotten|getting|more|so|also|still|now|was|myself) (?:into|all about)
    | drawn (?:more )?to(?:wards?)? | keen (?:on|to) | been (?:listening to|reading|watching) (?:a lot|more)
    | fond of | partial to | obsessed(?: with)? | hooked on | (?:crazy|mad|passionate|nuts) about
    | fascinated (?:by|with) | captivated by | gravitat\w+(?: to\w*)? | lean(?:ing)? (?:more )?towards?
    | (?:come|grown|started|starting|learned) (?:to )?appreciat\w+ | admire | come a?round to | sucker for
    | soft spot(?: for)? | can not get enough(?: of)? | grow(?:n|ing) on me
    | my (?:thing|jam|cup of tea|passion|happy place|kind of|style|vibe) | always (?:wanted|dream\w+)
    | would (?:much )?(?:rather|prefer) | appeals? to me | appealing | resonates? with me | care for
    | favorite | preference | new(?:found)? (?:love|appreciation|interest)(?: for| in)?
"""
DISLIKING = r"""
    hat(?:e|es|ed|ing) | dislik(?:e|es|ed|ing) | detest\w* | loath\w+ | despis\w+
    | (?:can|could) not (?:stand|bear) | gone off | (?:sick|tired) of | not for me | put off by | aversion to
    | steer clear of | tend to avoid
"""

# With these, the thing liked is the clause's subject.
LIKED_BY_ME = r"(?:is|are|not) (?:\w+ )?my | (?:on|to|for|with) me | of mine"

LIKES = Attribute("likes", False, LIKING)
DISLIKES = Attribute("dislikes", False, DISLIKING)
ATTRIBUTES = (
    Attribute("allergy", False, r"allerg\w+|alergi\w+|intoleran\w+|anaphyla\w+"),
    Attribute(
        "name",
        True,
        r"""
            (?<!not )call me(?! (?:at|on|when|if|back|later|tomorrow|after|before|in|a)\b)
            | my (?:first |full )?name is | (?<=\bi )go by | address me as | refer to me as | calls me
            | be called | ich heisse | me llamo | je m appelle | mi chiamo | mein name ist | mi nombre es
            | meu nome e | changed my name to
        """,
    ),
    Attribute("favorite", True, r"(?<!of my )(?<!\ba )(?<!least )favorite"),
    DISLIKES,
    LIKES,
    Attribute(
        "todo",
        False,
        r"""
            (?:(?<=\bi )|(?<=\bwe )|^|(?<=\bstill )|(?<=\balso )|(?<=\bdo )|(?<=\bwill ))
              (?:need to|have (?:got )?to|must|should|ought to)(?: remember to)?
            | remind me to | ^remember to | not forget to | (?:am|are) supposed to | been meaning to
            | (?:on|to) my (?:\w+ )?(?:list|tasks) | ^todo
        """,
    ),
    Attribute("origin", True, r"grew up|(?:am|is|are|come|comes) (?:originally )?from|hometown|born in"),
    Attribute(
        "home",
        True,
        r"""
            (?:live|lives|living|lived|reside|resides)(?: now)?(?: (?:in|at|on|near)|(?= downtown| abroad))
            | (?:based|settled)(?: now)? (?:in|at|near|out of)
            | where(?= (?:\w+ ){1,3}lives?\b) | (?:is|are) (?:now )?(?:my |our )?home | home is
            | ^home (?=now) | where do (?:i|we) live
            | (?:relocat|emigrat)\w+ | retired to | moved there | made the move to | (?<=my )place is in
            | (?:my|our) new (?:place|flat|house|home|apartment) (?:is )?in
            | (?:my|our|the|home|new|postal|mailing) address(?= is (?:now )?[#a-z])
            | (?<=\bi )rent an? (?:flat|apartment|room|house) in
            | (?:moved|moving)(?: house| back| out| over| up| down)?(?: from \w+(?: \w+)?)? (?:to|into)
              (?! (?:[#@]|next|the [#@])\b)
            | wohne | wohnt | wohnen | umgezogen | gezogen | vivo | vive | vivimos | mude | mudado | habite
            | demenage | abito | moro | woon
        """,
    ),
    Attribute(
        "commute",
        True,
        rf"""
            commut\w+
            | (?<!need )(?<!have )(?<!back )(?<!used )(?<!going )to (?:work|the office)
              (?=\W*$| (?:now|these|every|most|instead|{_BY}))
        """,
    ),
    Attribute(
        "employer",
        True,
        r"""
            (?:work|works|working|worked)(?: now)? (?:at|for)(?! (?:#|home|night|me\b)\b) | employer
            | employed (?:by|at) | (?:job|role|position|gig|post) (?:is )?(?:at|with) | hired (?:by|at)
            | hired me | new job | (?:changed|switched) jobs | accepted (?:an|the|a job) offer (?:from|at)
            | first day at | (?<=\bi )started (?:working )?at(?! #) | where (?:do )?i work | workplace
            | arbeite (?:jetzt )?bei | trabajo en | travaille chez
        """,
    ),
    Attribute(
        "occupation",
        True,
        rf"""
            (?:work|works|working|job|retrained|qualified)(?: \w+)? as(?= an?\b) | promoted(?: me)? to
            | job title | for a living | by (?:trade|profession) | my (?:title|role|job|profession) is
            | (?:am|is|became|become)
              (?=(?: now| still)?(?: an?(?: (?!{_PASTIME})[\w-]+){{0,2}} {_JOB}| retired| unemployed)\b)
        """,
    ),
    Attribute(
        "age",
        True,
        r"""
            years? old | (?:am|is|are|turned|turns|aged)(?= #\d\d?(?: now| today| last \w+)?\W*$)
            | turned(?= #\w+)
        """,
    ),
    Attribute("diet", True, rf"(?=(?:{_DIETS})\b)"),
    Attribute(
        "status",
        True,
        r"""
            (?:am|is|are|got|getting|been)
              (?=(?: now| still)? (?:single|married|engaged|divorced|separated|widowed)\b)
        """,
    ),
    Attribute("partner", True, r"(?:am|is|been|started)(?: now| still)? (?:dating|going out with)"),
    Attribute(
        "car",
        True,
        r"(?:drive|drives|driving)(?= (?:an?|the)\b)|(?<=my )(?:new )?car is(?= (?:now )?an?\b)|new car",
    ),
    Attribute(
        "bank",
        True,
        r"(?:bank|banks|banking) (?:with|at)|(?<=my )(?:new )?bank is|(?:switched|changed) banks?",
    ),
    Attribute(
        "school",
        True,
        r"""
            (?:study|studies|studying|student|enrolled) at(?! (?:night|home|#)) | attends | transferred to
            | (?:goes|go|started) (?:to|at)
              (?=(?: [\w.]+){1,3} (?:school|primary|elementary|high|academy|college))
        """,
    ),
    Attribute("salary", True, r"salary|(?:earn|earns)(?= #)|(?<=\bi )make(?= #\w{5})"),
    Attribute(
        "subject",
        True,
        r"major(?:ing|s)? in|(?<=my )major|(?:switched|changed) my degree|degree (?:is )?in",
    ),
    Attribute(
        "timezone",
        True,
        r"time ?zone|(?=(?:utc|gmt|cet|[ecmp][sd]t|(?:eastern|pacific|central|mountain) time)\b)",
    ),
    Attribute("waking", True, r"(?:wake|wakes|waking|get|gets|getting|am) up(?= (?:at|around|by))"),
    Attribute("bedtime", True, r"(?:go|goes|going|am) (?:to|in) (?:bed|sleep)|bedtime"),
    Attribute("speaks", False, r"speaks?(?! (?:to|with|at|up|about)\b)|fluent(?: in)?"),
    Attribute("plays", False, r"plays?|playing"),
    Attribute(
        "learning",
        False,
        r"""
            (?:^|am |is |are |been |started |also |still |now )(?:learning|studying)
            | (?:taking|take|takes)(?= \w+ (?:lessons|classes))
        """,
    ),
)

# Of a person, "moved to" and "is 7" give a home and an age. Of a meeting or a locker they do not.
PERSONAL = frozenset({"home", "age", "occupation", "status", "school", "origin", "car"})

PLACING = r"""
    (?:is|are|keep|keeps|kept|put|left|lives?|stored?|parked|park|moved|hid|hidden|sits?|stays?)\b.{0,40}?\b
      (?:in|inside|under|behind|on|at|beside|next to|by|into|to|with) (?:the|my|a|our)\b
"""

# The group holds a role that someone or something fills: it is what the clause is about.
ROLES = (
    r"\bis (?:now )?(?:my )?home()(?: now)?\W*$",
    r"\bis home (?:now )?(?:for|to) ((?:my|our) \w+)",
    r"\bwhere ((?:my|our|the) (?:\w+ ){1,2})(?:lives?|is|are)\b",
    r"\bas ((?:my|our|the) [^,.]{1,40}?)(?= (?:from|now|instead|going|since|last|this|for|in|on)\b|[,.!]|$)",
    r"""
        ^(?!i\b|we\b|it\b|that\b|this\b|there\b)[^,]{1,40}? (?:is|are|became|will be) (?:now |still )?
          ((?:my|our|the) (?!one\b)[^,.]{1,40}?)(?= (?:now|these|since|from|i|we)\b|[,.!]|$)
    """,
    r"\b(?:have|got|found) a new (\w+(?: \w+)?)(?= now| called|[,.:!]|$)",
)

# A verdict of the speaker's own, in a sentence with no verb of liking.
TASTE = r"""
    my (?:taste|tastes|preferences?)(?=.* (?:is|are|to|towards?|for) )
    | (?:am|is|are) (?:an?|more of an?) \w+ person
    | (?:click|do it|doing it) (?:with|for) me
    | i (?:\w+ ){0,2}(?:find|finding|found) (?!(?:myself|out|an?)\b).{1,60} (?:boring|fascinating|dull
      |relaxing|tedious|annoying|captivating|overrated|depressing|soothing|enjoyable|engaging|compelling
      |unbearable)
    | (?:which|that) i find | i (?:do not|never) (?:eat|drink)
    | i (?:always |usually )?(?:take|have|drink) my (?:coffee|tea) | ich (?:mag|liebe|hasse)
    | me (?:gustan?|encantan?) | j (?:aime|adore) | je (?:deteste|prefere) | mi piace | gosto de | adoro
    | odio | ik hou van | люблю | \w*(?:喜欢|喜歡|が好き|좋아해)\w*
"""
DOSE = r"#\w+ (?:mg|mcg|milligrams?|micrograms?|iu)"
TAKING_MEDICINE = r"""
    tak(?:e|es|ing) | (?:am|is|are|me|been|back|still|now) on | prescri\w+ | started | inject\w* | use | carry
    | switched | nehme | tomo | prends | prendo
"""
# It is a taste when it is said of something named that the speaker read, saw or visited.
VERDICT = r"""
    (?:is|was|are|were) (?:so |such )?(?:an? )?(?:incredible|amazing|fantastic|brilliant|wonderful|stunning
      |breathtaking|mind.blowing|masterpiece|magical|unforgettable|beautiful|gorgeous|superb|terrible|awful
      |dreadful|boring|disappoint\w+|letdown|overrated|calming|soothing|relaxing|gripping|captivating
      |hilarious|moving|delicious|excellent|great|awesome|the best|genius|addictive|dull|tedious|annoying)
    | blew me away | blown away | (?:so )?(?:impressed|disappointed|underwhelmed) (?:by|with)
"""
ONE_WAY_OF_LIKING = r"prefer\w* | rather | likes? (?:my|his|her)"
