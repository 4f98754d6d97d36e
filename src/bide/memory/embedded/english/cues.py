"""Phrases that show what a statement does: change, add, suppose, end. They match `spelling.plain` text."""

from enum import StrEnum


class Cue(StrEnum):
    CHANGE = "change"
    CORRECTION = "correction"
    NOW = "now"
    NEW = "new"
    BEGUN = "begun"
    ADDED = "added"
    AGAIN = "again"
    PASSING = "passing"
    FORMER = "former"
    PLANNED = "planned"
    UNSURE = "unsure"
    HABIT = "habit"
    HEARSAY = "hearsay"
    RULE = "rule"


CUES = {
    Cue.CHANGE: r"""
        instead | from now on | going forward | from (?:here|today|next \w+|this \w+) | as of | henceforth
        | switch(?:ed|ing)? | changed | chang(?:e|ing)(?=:| (?:my|the|that|it|our|to)\b) | swap(?:ped)?
        | replac\w+ | (?<!you )(?<!me )(?<!an )updated?(?!\W*$) | reset | mov(?:ed|ing)
        | (?:move|raise|push|cut)(?= (?:my|the|that|it|our|to)\b) | shifted | reschedul\w+ | postponed?
        | pushed(?! (?:me|us)\b) | delayed | slipped | rebooked | brought forward | bump(?:ed)? | raised
        | risen | lower(?:ed)? | increased? | decreased? | reduced?
        | (?:went|gone|go|goes|going|is|am|are|it) (?:up|down)(?! (?:to )?(?:the|for)\b)
        | (?:up|down|back) to #\w+ | dropped to | rose
        | fell | upped | doubled | halved | extended | shortened | jumped | grew to | grown to | trimmed
        | revised | upgraded | downgraded | migrat(?:ed|ing) | transferred | relocated | renamed | traded
        | converted | ported | t(?:ook|aken|akes|aking) over | promoted | make (?:it|that|the|them) | became
        | turned(?! (?:up|out|on|off|down|in|it)\b) | after all | in place of
        | repainted | dyed | redid | handed over | rotated
        | \w*(?:改成|改为|换成|搬到|変更|引っ越|바뀌|이사)\w*
        | overt(?:aken|ook) | ended up | rewr(?:ote|itten) | retitled
        | revert(?:ed)? | starting (?:this|next|from|today|tomorrow) | in future | geandert | verschoben
        | put (?:\w+ )?(?:back|off|up|down) (?:to|until) | (?:an )?extension | (?:a|pay) (?:raise|rise)
        | re(?:built|newed|financed|mortgaged|negotiated|legated|assigned|branded|arranged) | demoted
        | umgezogen | gezogen | statt | cambi\w+ | mude | demenage | desormais
    """,
    Cue.CORRECTION: r"""
        correction | misspoke | i meant? | my (?:bad|mistake) | (?:was|got (?:it|that|the \w+)) wrong | typo
        | oops | (?:scratch|scrap|strike) that | ^(?:sorry|wait|no|nope)(?= ?[,:.]| (?:i|it|wait|sorry)\b)
        | turns out | mixed (?:\w+ )?up | misread | on second thoughts? | changed my mind | change of plans?
        | misremembered | miscounted | should (?:be|have said)
    """,
    Cue.NOW: r"""
        (?<!for )(?<!right )now | these days | lately | currently | at present | no longer | any more | jetzt
        | inzwischen | ahora | maintenant | adesso | ora | agora | nu | теперь | сейчас
    """,
    Cue.NEW: r"new | neue[rsn]? | nuev[oa] | nouve(?:au|lle) | nuov[oa] | nov[oa] | nieuwe?",
    Cue.BEGUN: r"""
        started | starting | began | joined | taken up | took up | signed | got (?:an?|myself) | bought | gone
        | went | become | reached | passed | elected | appointed
    """,
    Cue.ADDED: r"""
        also | too(?=\W*$| now|,) | as well | another | (?:a|my|our) (?:second|third) | in addition
        | additional(?:ly)? | (?<!every )other | on top of | besides | ^plus | alongside | on the side
        | side \w+ | extra | backup | one more | auch | tambien | aussi | anche | tambem | ook
    """,
    Cue.AGAIN: r"""
        still | again | (?:like|as) i (?:have )?(?:said|mentioned|told) | as (?:usual|always|ever|you know)
        | remember | reminder | i (?:have )?told you | not forget | same | remains? | wie gesagt
        | como (?:te )?dije
    """,
    Cue.PASSING: r"""
        today | tonight | this (?:morning|afternoon|evening|week|weekend|month|time|once) | for now
        | right now
        | for (?:the|a|a few|#\w+) (?:days?|weeks?|weekend|nights?|summer|while|months?|conference)
        | temporar\w+ | until | while | visiting | staying | on (?:holiday|vacation) | borrow\w+ | rental
        | yesterday | last night | so far
    """,
    Cue.FORMER: r"""
        used to | (?:years?|months|decades?) ago | back (?:in|then|when) | as a (?:kid|child|teen\w*|student)
        | when (?:i|we|he|she) (?:was|were) | previous(?:ly)? | former(?:ly)?
        | my (?:old|first(?! day)|last|ex) | originally | growing up | grew up | last year
        | before that | (?:lived|worked)(?= (?:in|at|for))
    """,
    Cue.PLANNED: r"""
        (?<!my )will | going to | plan(?:ning|s)? (?:to|on) | about to
        | next (?:week|month|year|spring|summer|autumn|fall|winter) | tomorrow | soon | upcoming | coming up
        | scheduled
    """,
    Cue.UNSURE: r"""
        might | maybe | perhaps | may(?= [a-z]) | could | thinking (?:of|about) | consider(?:ing)? | wants? to
        | hop(?:e|ing) | trying to (?:quit|stop|move|switch) | would (?:like|love) | tempted | wish
        | dream(?:ing)? of | some ?day | one day | (?<!the )(?<!my )interview\w* | appl(?:ied|ying)
        | looking (?:at|for|into) | offered | almost | nearly | should
    """,
    Cue.HABIT: r"""
        every | each | usually | always | normally | often | daily | weekly | monthly | most (?:days|\w+s)
        | tend to
    """,
    Cue.HEARSAY: r"""
        (?<!\bi )(?:says|said|thinks|thought|claims|reckons|suggest(?:s|ed)|recommend(?:s|ed)|keeps telling)
        | wants (?:me|us) | told me to | rumou?r | apparently
    """,
    Cue.RULE: r"""
        ^(?:please )?(?:always|never|only|do not(?! (?:worry|forget|know|mind|think|give up|let)\b))
        | from now on | going forward | whenever | by default | (?:every|each) time
        | i (?:want|need|would like) you to (?:always|never)
        | ^(?:please )?(?:alert|notify|warn|ping|wake|message|text|tell) me (?:when|if|at|every|before)
        | ^(?:please )?let me know (?:when|whenever)
    """,
}

SUPPOSING = r"""
    ^(?:what if|suppose|supposing|imagine|pretend|hypothetically|assum(?:e|ing)|let us (?:say|pretend|imagine)
      |say (?:i|we|my)|in theory|if only|i wish|had i|were i)
    | \bif\b.{0,120}\b(?:would|could|might) | \b(?:would|could|might)\b.{0,120}\bif
    | ^if (?:i|we|my)\b.{0,120}\bwill | (?:just )?kidding | i dream(?:t|ed) (?:that )?i | in my dream
"""

NEGATING = r"not | never | no(?!\W*$|,) | neither | nor | nicht | keine?n? | pas | nao | non | niet | не"

# In each of these, the group holds what no longer holds. The first that matches a clause is taken.
_REST = r"([^,;]{0,200})"
CEASING = (
    r"(?<!\bam )(?<!\bis )(?<!\bare )(?<!get )(?<!got )(?<!getting )(?<!\bbe )\bused to\b" + _REST,
    r"(.{0,200})\b(?:no longer|no more(?! than)|nicht mehr|ya no|nao mais|больше не)\b" + _REST,
    r"""
        (.{0,200})\b(?:not|never|no)\b(.{0,200})\bany (?:more(?=\W*$|\W*\b(?:so|but|and|because|since|now)\b
          |,)|longer)
    """,
    r"""
        (.{0,60}?)(?<!not )(?<!never )(?<!to )(?<!should )(?<!might )(?<!almost )(?<!nearly )(?<!will )\b
          (?:stopped(?! (?:by|at|in|for|to|off|over)\b)|quit|shaved off|g(?:ave|iven) up(?: on)?
          |dropped out of|ditched|sold(?! out)|got(?:ten)? rid of|g(?:ave|iven) away|canceled|called off
          |scrapped|abandoned|resigned from|retired from|(?:broke|broken|split) up(?: with)?|unsubscribed from
          |(?:came|come|me|am|is) off(?! (?:to|on|for|work|today)\b)|gone off|outgr(?:ew|own)
          |gr(?:ew|own) out of|lost (?:my )?(?:interest in|taste for)|moved (?:on|away) from|moved out of
          |(?:laid off|fired|let go) (?:from|by)|cut out|paid off(?= (?:my|the|our))|swor(?:e|n) off
          |stepped down (?:as|from)|(?:am|is|are) (?:so )?over(?= (?!(?:in|at|on|by|there|here)\b)[a-z])
          |fallen out of love with|fell through
          |(?:can|will) not (?:be able to )?(?:make it to|attend)|(?:is|are) gone|done away with
          |(?:is|are) off(?=\W*$))\b
    """
    + _REST,
    r"""
        ^(?:i |we |(?:my )?\w+ )?(?:have |has )?(?:left|dropped|closed|ended)\b
          (?! (?:for|at|off|up|it|them)\b)(?!.*\b(?:in|at|on|under|off|to)\b)
    """
    + _REST,
)
DROPPING = (
    r"""
        (?:^|\b(?:please|can|could you|can you|to|let us|have|i|and|so) )(?:cancel|removed?|deleted?|scratch
          |scrap|drop|forget(?: about)?|disregard|ignore|never mind|stop|turn off|disable|(?:cross|tick|check)
          (?:ed)? off|no need (?:to|for))\b
    """
    + _REST,
    r"\b(?:take|took|taken|cross|crossed|tick|ticked|check|checked)\b(.{1,120})\boff (?:of )?(?:my|the)\b",
    r"\b(?:no longer|do not) (?:need|have) to\b" + _REST,
)
FINISHING = (
    r"""
        (?<!not )(?<!almost )(?<!nearly )(?<!half )\b(?:finished|completed|done with|wrapped up
          |t(?:ook|aken) care of|dealt with|sorted(?: out)?|handled|managed to|got (?:a)?round to)\b
          (?=.{0,200}\w)
    """
    + _REST,
    r"""
        (.{1,200})\b(?:is|are|was|been|(?<!from )all|as|got) (?:now |all |already )?
          (?:done|finished|completed?|sorted|taken care of|handled|over(?=\W*$))
    """,
    r"\bmark\b(.{1,200})\b(?:done|completed?)",
)

# The group holds the value that gives way, inside a clause that also gives the new one.
GIVING_WAY = (
    r"""
        \b(?:switch|chang|mov|went|gone|migrat|upgrad|downgrad|shift|rais|lower|cut|increas|reduc|transferr
          |push|dropp|reschedul|relocat|port|updat|revert|bump|promot|renam
          |convert)\w*\b.{0,60}?\bfrom (.{1,50}?)(?= to\b)
    """,
    r"\b(?:instead of|in place of|t(?:ook|aken) over from|up from|down from) ([^,;]{1,60})",
    r"""
        \b(?:swapped|traded(?: in)?|exchanged|replaced|ditched|dropped|left|dumped|abandoned) (.{1,50}?)
          (?= (?:for|with|in favou?r)\b)
    """,
    r"\b(?:replaces|replaced|is replacing|overtaken|overtook|succeeded) ((?!by\b)[^,;]{1,50}?)(?= as\b|$)",
    r", not ([^,;]{1,40})$",
    r"\bnot ([^,;]{1,30})(?=,? but (?!i\b))",
)

# Words of the phrases above that name no topic.
CUE_WORDS = """
    switch change swap replace move shifted reschedule postpone push bump raise lower increase decrease reduce
    upped forward correction misspoke meant mistake wrong oops wait turns upgraded migrated second additional
    plus besides stopped quit used cancel canceled remove longer finished completed todo jetzt ahora
    maintenant gesagt neue nuevo nueva nouveau nouvelle
"""

NOT_ENDED = r"""
    (?:can|could|will|do|did|have|has) not (?:stop|cancel|quit|remove|delete|drop|forget|give|given|finish
      |finished)
    | never (?:stop|quit|forget|give)
    | (?:want|wants|trying|try|going|plan|planning|hoping|like|how|about) to (?:stop|cancel|quit|drop)
    | (?<!not )(?<!longer )(?:need|have|me|remember) to (?:stop|cancel|remove|delete|drop|scrap|disable|turn)
"""
# Talk of the list, as opposed to what is on it.
BOOKKEEPING = r"""
    \b(?:from|on|off|in) (?:of )?(?:my|the|your) (?:\w+ ){0,2}?(?:list|tasks|todos?|calendar|agenda|schedule
      |reminders)\b(?: \w+s\b)?
    | \b(?:track|tracking|think i|reminding me|that (?:task|item|activity|event)|what i said|the idea of)\b
"""
LEAVE_TAKING = r"""
    (?:need to|have to|got to|should|must|better) (?:go|run|dash|leave|head (?:off|out))
      (?: (?:for |right )?now)?\W*$
"""
CONCLUDING = (
    r"(?:,? so|;|,? which means) (?=(?:my|our|the|i|we)\b|\w+ (?:is|are) ) | , (?=(?:i|we)\b.* now\b)"
)
OF_THIS_CHAT = r"(?:this|our) (?:\w+ )?(?:discussion|conversation|chat|talk)s?"
TO_THE_LISTENER = r"(?<!tell )(?<!told )(?<!can )(?<!could )your?(?! (?:remember|recall|know))"
STILL_SO = r"(?:i|we) still (?:do|am|are)(?=\W*$)"
POINTING_BACK = r"""
    (?<!make )it(?! to\b) | make it(?! to\b) | its | (?<!/)(?:they|them|he|she|him|her)(?!/) | their | his
    | (?:that|this|those|these)(?= (?:one|to|from|off|[#@§])|\W*$)
    | (?<!\bis )(?<!\bare )there(?! (?:is|are|was|were)\b) | (?:a|the|another) (?:new )?one | make that
    | (?<=like )that | (?<=love )that | (?<=loved )that | ^(?:that|those|these)
"""
TASK_VERB = r"\b(?:to|must|should) (?!(?:get|go|do|make|put|remember)\b)[a-z]"
_ITEM = r"[\w-]+(?: [\w-]+)?"
LIST = rf"\b(?:like|love|enjoy|hate|dislike|play|speak|to)s? ({_ITEM}(?:, {_ITEM})*,? and {_ITEM})(?=[.!]?$)"
LEANS_ON_THE_OLD = r"""
    make (?:it|that) | ^(?:it|that) (?:is|was|got|has|should) | (?:change|move|push|set|bump) (?:it|that)
"""
OF_MY_OWN = (
    r"i|my|me|we|our|the|mein\w*|ich|mis?|mon|ma|mes|je|mi[oa]|meu|minha|mijn|\w*[^\x00-\x7f]\w*|[a-z]+ s"
)
ARRANGED = r"booked | scheduled | arranged | set | due | planned | invited"
ONE_OCCASION = r"""
    is | are | am | have | has | will | need | due | by | until | got | comes | arrives? | leaves? | fly
    | lands? | starts? | remind | moved | booked | make | it
"""
QUOTED_SPEECH = r"""\b(said|says|wrote|writes|texted|asked|reads)[,:]? ["“][^"”]{1,300}["”]"""
# An order of one of these is carried out once, unless it says when or how often.
DEED_ORDER = r"^(?:please )?(?:send|pay|buy|sell|swap|transfer|withdraw|order)\b(?!.*\b(?:if|when|on @|at #))"
# An order about how to talk to the owner, which stands until it is changed.
MANNER = r"""
    ^(?:please )?(?:(?:give|show|tell) me \w+s in|write to me|(?:answer|reply|respond|speak|talk)
      (?: to me)? in|be .{1,30} with me|keep (?:your )?(?:answers|replies|responses|messages))\b
"""
JOB_AND_EMPLOYER = r"""
    (?P<job>(?:i['’]m|i am|i work as) an? [\w -]{3,40}?)
      (?P<employer> (?:at|for) (?-i:[A-Z])[\w&'’ -]{1,40})[.!]?
"""
TWO_TASKS = r"""
    (?P<lead>(?:i (?:\w+ )?(?:need|have)|remind me) to )
      (?P<one>\w+(?: \w+){1,5}?),? and (?P<other>(?P<verb>\w+) .{2,60})
"""
