"""Open classes of words: people, near synonyms, and words that tell little apart."""

from bide.memory.embedded.english.grammar import listed, paired

RELATIONS = listed("""
    mother father parent sister brother sibling son daughter child kid baby twin wife husband partner spouse
    girlfriend boyfriend fiance fiancee ex grandmother grandfather grandparent grandson granddaughter aunt
    uncle cousin niece nephew stepson stepdaughter stepmother stepfather godson goddaughter friend neighbor
    roommate colleague manager client landlord tenant doctor dentist therapist teacher tutor coach trainer
    accountant lawyer assistant mentor supervisor advisor cofounder intern nanny babysitter cleaner vet
    optician physio barber hairdresser mechanic plumber editor agent eldest youngest oldest
    dog cat horse rabbit hamster parrot tortoise
""")

# Someone has one of these at a time, so a second name means that the first has gone.
SOLE_RELATIONS = listed("""
    wife husband partner spouse girlfriend boyfriend fiance fiancee manager landlord doctor dentist therapist
    teacher tutor coach trainer accountant lawyer assistant mentor supervisor advisor nanny babysitter cleaner
    vet optician physio barber hairdresser mechanic plumber editor agent
""")

# Each line is one idea, named by its first word.
SYNONYMS = """
    mother mom mutter madre mere mae mum mommy mummy mam mama
    father dad vater padre pere pai daddy papa
    grandmother grandma granny gran nan nana
    grandfather grandpa granddad grandad
    sister sis schwester hermana soeur sorella irma zus
    brother bro bruder hermano frere fratello irmao broer
    husband hubby ehemann marido mari marito
    wife frau esposa femme moglie
    son sohn hijo fils figlio filho
    daughter tochter hija fille figlia filha
    girlfriend gf
    boyfriend bf
    child kid kiddo
    friend mate buddy pal
    roommate flatmate housemate roomie
    colleague coworker teammate
    manager boss
    landlord landlady
    doctor gp physician dr
    dentist dental
    therapist therapy counsellor counselor
    lawyer solicitor attorney
    advisor adviser
    physio physiotherapist physiotherapy
    dog puppy pup doggo
    cat kitten kitty
    apartment flat condo
    bike bicycle cycle cyclist
    car vehicle
    employer job
    supply supplier provider
    pay payday payment
    phone mobile cell cellphone telephone
    movie film cinema
    holiday vacation
    fly flight
    run runner jog
    swim swimmer
    teach teacher
    lesson class course
    buy purchase
    start begin
    money dollar euro pound buck quid usd eur gbp yen rupee franc
    salary wage earn income
    password passcode passphrase
    birthday born
    allergy allergic
    medication medicine meds pill tablet prescription prescribe
    dose dosage
    deadline due
    limit cap max maximum ceiling
    goal target aim
    alert notify notification ping warn alarm
    reply answer response respond
    remind reminder
    weight weigh
    height tall
    kg kilo kilogram
    km kilometre kilometer
    minute min
    hour hr
    trash bin rubbish garbage
    university uni college
    shop store
    fridge refrigerator
    tv television telly
    soccer football
    marry wedding
    afraid fear scare terrify phobia frighten
    deploy deployment
    organize organise
    practice practise rehearsal rehearse
    subscription subscribe membership member
    photo photography picture pic
    short brief concise
    cost price charge fee rate
    end expire
    work workplace
    diabetes diabetic
    address addr
    laptop computer
    website site
"""

# They carry no topic at all.
EMPTY = listed("""
    get got go going went gone make made thing things stuff something anything everything nothing one ones way
    lot lots bit much many even ever never always usually often sometimes mostly mainly normally generally
    typically still already yet now currently recently lately finally soon later sometime anyway instead
    though although well yes yeah yep yup nope ok okay oh ah hm hmm um wow hey hi hello please thanks thank
    sorry lol haha btw fyi tbh like maybe perhaps probably sure right kind sort let us said say know think
    guess mean want need must else every another around since without within via per etc actual whole
    longer new old named usual mind sounds remember forget mention mentioned told keep kept put
""")

# They count for little when two statements are compared: many unrelated ones share them.
GENERAL = listed("""
    day days week weeks month months year years time times moment weekend
    awesome amazing lovely wonderful glad happy excited fun important special life pic photo
    good great nice fine cool big little small huge best better bad long next last first current main full
    take use find feel look see come give try start help become turn set hold stay happen tend seem
    book books read reading movie movies watch music listen song songs band artist author writer actor actress
    director genre style era work works travel visit trip place places destination climate weather region
    idea taste topic theme story stories type game games show food eat drink people person
    plan schedule appointment event task list item track calendar personal number money percent oclock
""")

OCCUPATIONS = listed("""
    nurse doctor teacher engineer developer programmer designer lawyer solicitor accountant manager director
    analyst consultant architect chef baker barista waiter waitress bartender driver pilot plumber electrician
    carpenter mechanic builder farmer gardener writer editor journalist translator librarian professor
    lecturer researcher scientist student postdoc intern apprentice freelancer contractor founder ceo cto cfo
    vp lead officer paramedic midwife pharmacist dentist vet surgeon therapist physiotherapist psychologist
    photographer illustrator musician actor cashier receptionist assistant recruiter salesperson rep agent
    broker banker trader firefighter soldier technician welder florist hairdresser barber coach tutor
    principal supervisor administrator clerk courier worker copywriter producer resident associate retired
    unemployed
""")

MEDICINES = listed("""
    insulin aspirin ibuprofen paracetamol acetaminophen warfarin lithium levothyroxine thyroxine adderall
    ritalin vyvanse prozac zoloft lexapro xanax ozempic ventolin inhaler epipen antibiotic antibiotics
    antidepressant antidepressants antihistamine antihistamines statin statins melatonin methotrexate hrt
    medication medications medicine meds prescription prescribed pills dosage dose
""")
MEDICINE_ENDINGS = (
    *("pril", "sartan", "olol", "statin", "formin", "prazole", "oxetine", "traline", "opram", "azepam"),
    *("cillin", "mycin", "cycline", "dipine", "triptan", "gliptin", "glutide", "pentin", "isone", "olone"),
    *("xaban", "tyline", "faxine", "trigine", "apine", "irizine", "tadine", "butamol", "phenidate", "umab"),
)

COLOURS = listed("""
    red orange yellow green blue purple violet pink brown black white gray grey silver gold beige teal navy
    turquoise maroon cream
""")

# These have a capital, but name nobody.
NATIONALITIES = listed("""
    american arabic argentinian australian austrian belgian brazilian british canadian catalan chinese czech
    danish dutch egyptian english filipino finnish french german greek hindi hungarian indian iranian irish
    israeli italian japanese kenyan korean mexican moroccan nigerian norwegian pakistani polish portuguese
    romanian russian scottish spanish swedish swiss thai turkish ukrainian vietnamese welsh
    buddhist catholic hindu jewish muslim protestant
""")

COUNTRIES = listed("""
    argentina australia austria belgium brazil britain canada chile china colombia denmark egypt england
    finland france germany greece hungary india indonesia ireland israel italy japan kenya korea mexico
    morocco netherlands nigeria norway pakistan peru philippines poland portugal romania russia scotland spain
    sweden switzerland thailand turkey uk ukraine usa vietnam wales
""")

# Within a line, each word names another occasion, which can have a value of its own.
OCCASIONS = (
    listed("weekday weekdays weeknights weekend weekends holidays"),
    listed("breakfast brunch lunch dinner supper"),
    listed("out outbound back return home"),
    listed("work office home personal"),
    listed("min minimum max maximum"),
    listed("opens closes"),
    listed("starts begins ends finishes"),
    listed("leaves departs arrives lands"),
)

NUMBER_WORDS = paired("""
    zero:0 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 eleven:11 twelve:12 thirteen:13
    fourteen:14 fifteen:15 sixteen:16 seventeen:17 eighteen:18 nineteen:19 twenty:20 thirty:30 forty:40
    fifty:50 sixty:60 seventy:70 eighty:80 ninety:90 hundred:100 thousand:1000 dozen:12 once:1 twice:2
    noon:12 midday:12 midnight:0 third:3 fourth:4 fifth:5 sixth:6 seventh:7 eighth:8 ninth:9 tenth:10
""")

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september", "october"),
    *("november", "december"),
)
DECADES = (
    *("noughties", "tens", "twenties", "thirties", "forties", "fifties", "sixties", "seventies"),
    *("eighties", "nineties"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
FOREIGN_WEEKDAYS = (
    "montag lunes lundi lunedi maandag",
    "dienstag martes mardi martedi dinsdag",
    "mittwoch miercoles mercredi mercoledi woensdag",
    "donnerstag jueves jeudi giovedi donderdag",
    "freitag viernes vendredi venerdi vrijdag",
    "samstag sabado samedi sabato zaterdag",
    "sonntag domingo dimanche domenica zondag",
)
FREQUENCIES = listed("daily weekly fortnightly biweekly monthly quarterly yearly annually hourly nightly")

# A value is placed by its nearness to each of these: two cities look alike, and a city and a tool do not.
PLACES = ("a city", "a country", "a neighbourhood or street", "a town or village", "a house or flat")
KINDS = (
    *PLACES,
    *("a room in a house", "a piece of furniture"),
    *(
        "a first name",
        "a surname",
        "a company",
        "a bank",
        "a school or university",
        "a job",
        "a school subject",
    ),
    *("a software app", "a programming language", "a database", "a phone or laptop", "a cryptocurrency"),
    *("a car brand", "a way to travel", "a food", "a drink", "a diet", "a sport", "a hobby", "an animal"),
    *("a musical instrument", "a music genre", "a book or film", "a language", "a medicine", "an illness"),
    *("a time of day", "a season", "a size", "a feeling", "a unit of measurement", "a shop", "clothing"),
)
DAYTIMES = listed("morning afternoon evening night")
SEASONS = listed("spring summer autumn winter")
ASKING_WORDS = listed("time day date name called remind tell")
"""They belong to the question in "What time is my haircut?", and not to what it asks about."""
MARKS = listed("oclock money percent")
"""Words that `spelling` writes after a value."""
FIXED_PLACES = listed("apartment house home office cabin cottage studio room building shop school gym garden")
