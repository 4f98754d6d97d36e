"""Closed classes of words, and the verbs by which a clause's subject is found."""


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def paired(text: str) -> dict[str, str]:
    """From `word:what_it_stands_for` entries."""
    return {entry.split(":")[0]: entry.split(":")[1].replace("_", " ") for entry in text.split()}


SPELLED_OUT = paired("""
    im:i_am ive:i_have dont:do_not doesnt:does_not didnt:did_not isnt:is_not arent:are_not wasnt:was_not
    werent:were_not havent:have_not hasnt:has_not cant:can_not cannot:can_not wont:will_not can't:can_not
    won't:will_not ain't:am_not shan't:will_not couldnt:could_not wouldnt:would_not thats:that_is
    whats:what_is wheres:where_is whens:when_is hes:he_is shes:she_is theyre:they_are weve:we_have
    youre:you_are let's:let_us gonna:going_to wanna:want_to gotta:have_to u:you ur:your pls:please plz:please
    bc:because cuz:because fav:favorite fave:favorite favourite:favorite favourites:favorite
    favorites:favorite colour:color appt:appointment mtg:meeting bday:birthday tmrw:tomorrow tmr:tomorrow
    tonite:tonight rn:right_now nvm:never_mind pw:password pwd:password addr:address acct:account
    apt:apartment wk:week yr:year yrs:years anymore:any_more nowadays:these_days cancelled:canceled
    neighbour:neighbor grey:gray theatre:theater one-to-one:catchup one-on-one:catchup go-to:favorite
    e-mail:email wi-fi:wifi to-do:todo to-dos:todo co-worker:coworker
""")

# Dropped before any pattern is tried, so that none has to allow for them.
INTENSIFIERS = listed("""
    really actually just totally absolutely definitely honestly truly genuinely literally basically simply
    quite pretty very super kinda sorta completely officially seriously particularly especially personally
    certainly utterly entirely fully successfully
""")

SELF = listed("i we ich wir yo je j nous io eu ik wij jag ja")
OWN = listed("my our mein meine meinen meinem meiner unser unsere mi mis mon ma mes mio mia meu minha mijn")
DETERMINERS = OWN | listed("the a an this that these those his her their your its each every both all")
PERSON_PRONOUNS = listed("he she him his her")
THING_PRONOUNS = listed("it its they them their")
POINTERS = listed("that this those these there")
BE = listed("am is are was were be been ist sind es son est sont")
AUXILIARIES = BE | listed("have has had do does did will would can could should shall may might must")
PREPOSITIONS = listed("in on at to for with by from of about near under over behind into as")
ADVERBS = listed("""
    now still also always never usually often only already recently currently finally mostly normally
    generally sometimes typically lately even ever not no longer then all both so probably mainly
""")
SUBORDINATORS = listed(
    "if when whenever since after before although though while because as unless once until"
)
QUESTION_WORDS = listed("what where when who whom whose which why how")
NEVER_IN_A_COMPOUND = DETERMINERS | SUBORDINATORS | QUESTION_WORDS | listed("me i it to us ,")

IRREGULAR_PAST = listed("""
    ate became began bit bought broke brought built came caught chose drank drew drove dug fed fell felt flew
    forgot fought found gave got grew heard held hid hung kept knew learnt led left lent lost made meant met
    paid ran rang rode rose said sang sat saw sent shot slept sold spent spoke stole stood swam swore taught
    thought threw told took tore went woke won wore wrote quit
    done gone eaten driven flown given grown known seen taken written spoken broken chosen begun drawn
""")
SAME_IN_THE_PAST = listed("put cut set read hit let shut split cost hurt")

VERBS = listed("""
    translate summarise summarize explain describe rewrite proofread generate compare define calculate convert
    accept add adopt adore agree aim alert allow answer apply approve arrive ask attend avoid babysit back
    bake bank become begin believe belong bike bill book borrow break bring build buy call cancel care carry
    catch celebrate chair change charge check choose clean climb close coach collect come commute complete
    confirm contain continue cook cost cover create cut cycle dance date decide deliver depart deploy design
    die dislike do donate draft draw dream drink drive drop earn eat edit email end enjoy enrol enroll
    exercise expect expire feed feel file fill find finish fit fix fly follow forget get give go graduate grow
    handle happen hate head hear help hide hike hire hit hold hope host hurt include install invest invite jog
    join keep kick knit know land last launch lead learn leave lend let lift like listen live look lose love
    maintain make manage marry mean measure meditate meet mentor message mind miss move need notify offer open
    order organise organize owe own pack paint park pass pay phone pick ping plan plant play post practice
    practise prefer prepare print publish put quit raise reach read receive record register relocate remain
    remember remind remove renew rent repair replace reply report research reserve retire return review ride
    ring rise run sail save say schedule see seem sell send serve set settle share ship shop show shut sign
    sing sit ski sleep smoke speak spend stake stand start stay stick stop store stream study submit suffer
    support surf swap swim switch take talk teach tell tend test text think throw track trade train transfer
    travel treat try turn tutor update upgrade use visit volunteer vote wait wake walk want warn wash watch
    water wear weigh win work worry write
""")

# An order that starts with one of these asks for something now, and says nothing that lasts.
ASKING_VERBS = listed("""
    tell show explain describe give list find search look help summarise summarize translate write draft
    generate suggest recommend compare define calculate convert imagine pretend suppose assume let say
    check guess see take hang hold wait come go have enjoy feel continue try rewrite proofread
""")

FOREIGN_FUNCTION_WORDS = listed("""
    der das und ist ein eine einen einem einer ich mein meine meinen meinem meiner nicht mit von zu zum zur wo
    wie wir habe hat bin sind auf bei nach für fur auch jetzt dem den unser unsere sich kein keine mehr aus um
    el la los las una que de del y en es mi mis por para con yo soy estoy tengo esta muy ahora se su al ya
    le les un une et est je j mon ma mes du au suis ai pas ne dans avec pour sur nous il elle ce chez
    di che sono ho mio mia non per della nel gli e lo si alle
    eu meu minha um uma nao em na da tenho sou estou com os ao
    ik het een mijn niet van op heb ben wij zijn naar voor nu
    jag och ar min mitt har inte pa att det jeg og er ikke
    detto jest mam nie sie moj moja w z jestem bir ve benim bu icin
""")

WOMEN = listed(
    "mother mum mom sister daughter wife girlfriend fiancee grandmother grandma granddaughter aunt niece"
)
MEN = listed("father dad brother son husband boyfriend fiance grandfather grandpa grandson uncle nephew")
# Someone can do these to several things at once, so a second thing leaves the first as it was.
COLLECTING_VERBS = listed("""
    own hold know collect bake cook grow follow visit donate volunteer watch listen wear subscribe invest
    support make build write paint draw learn speak attend join help mentor sell buy owe lend can
    open worry think need want try plan
""")
LIGHT_VERBS = listed("be have has do does go goes get take make come keep put use will can")
# Function words elsewhere, but nouns or names in English.
ALSO_ENGLISH = listed("""
    ben bin hat van den pour al min nu os lo att sur ai com con mon ma mia mam il di su ar pa des soy jest jag
""")
