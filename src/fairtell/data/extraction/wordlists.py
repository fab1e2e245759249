"""General English word classes. Nothing here belongs to one kind of product."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# One letter per class, so that a sentence's tags form a string that regular expressions can parse.
# The open classes come from the lexicon: N noun, U name, J evaluative adjective, A descriptive
# adjective, R adverb, V finite verb, v bare verb, E past form, G -ing form, # number, "." sentence end.
CLOSED_CLASSES = {
    "D": _words("the a an its their my our your his her some any no every each all both another"),
    "d": _words("this these those"),
    "t": _words("that"),
    "I": _words("i we"),
    "i": _words("it they everything"),
    "e": _words("there"),
    "Q": _words("there's theres"),
    "p": _words(
        """you he she me us them him one ones something anything nothing someone anyone everyone nobody
        myself yourself itself themselves mine yours ours i'm im i've ive i'd i'll we're we've we'd we'll
        you're youre you'll you've you'd he's she's it'll let's"""
    ),
    "q": _words("it's they're theyre that's thats"),
    "B": _words(
        """is are was were isn't aren't wasn't weren't isnt arent wasnt werent seems seem seemed remains
        remained becomes became felt looked sounded tasted smelled"""
    ),
    "b": _words("be been being"),
    # Linking verbs that are nouns as well: "the sound is warm", "the strings sound warm".
    "L": _words("look looks feel feels sound sounds taste tastes smell smells"),
    "H": _words("has have had offers offered provides provided gives delivers includes boasts"),
    "K": _words(
        "love loved loves liked enjoy enjoyed hate hated dislike disliked adore appreciate appreciated"
    ),
    "M": _words(
        """can could will would may might must do does did can't cant cannot couldn't couldnt won't wont
        wouldn't wouldnt don't dont doesn't doesnt didn't didnt hasn't haven't hadn't havent"""
    ),
    "C": _words("and or nor"),
    "Y": _words("but yet"),
    "X": _words("although though because however whereas while whilst since cause therefore then"),
    # What follows these is supposed, asked or dependent, not stated.
    "W": _words(
        """if unless whether when whenever where which who whom whose what what's whats why how until till
        wish hope hoping should suppose assuming"""
    ),
    "O": _words("of than"),
    "T": _words("to"),
    "w": _words("with"),
    "S": _words("so"),
    "A": _words("light medium"),
    "R": _words(
        """very not too quite pretty really rather fairly super extra way just also still always never
        overall somewhat kinda bit well enough more less most much even almost here far"""
    ),
    # Adjectives that point or count rather than describe.
    "j": _words(
        """other same first second third last next previous own only many few several such whole entire
        main certain particular various new current following former latter due able unable likely sure
        actual single multiple further early past recent usual later per additional least lower upper
        front top available similar different possible necessary present real final original"""
    ),
}

# Verdicts that the sentiment lexicon lacks, or that the tagger's lexicon files under another class.
EVALUATIVE = _words(
    """fun ok okay alright fine decent solid sturdy flimsy durable reliable unreliable spacious roomy cozy
    cosy comfy cramped noisy quiet spotless helpful unhelpful courteous attentive efficient convenient
    inconvenient affordable overpriced pricey reasonable smooth bland tasty refreshing responsive
    unresponsive intuitive clunky outdated dated worn lacking balanced polished accommodating welcoming
    inviting relaxing engaging challenging rewarding satisfying disappointing annoying frustrating boring
    confusing amazing stunning charming interesting entertaining outstanding pleasing appealing
    underwhelming overwhelming overpowering limited detailed varied broken crowded top-notch"""
)

# Nouns that name no property of any product: placeholders, amounts, times, people, verdicts.
EMPTY_NOUNS = _words(
    """thing stuff lot bit way kind sort type part piece side end point case fact matter example instance
    amount number couple bunch ton load plenty pair half rest deal variety range majority none
    hint touch note trace dose degree sense form version addition combination mix use need result
    time day night week weekend month year hour minute second moment morning afternoon evening today
    yesterday tomorrow while period occasion start beginning future past life world
    people person man woman guy girl boy kid child friend family wife husband son daughter brother
    sister mother father mom dad folk lady fan beginner reviewer buyer everybody other others
    idea reason problem issue complaint concern question answer opinion thought impression review
    comment criticism gripe downside drawback upside plus minus pro con negative positive advantage
    benefit bonus surprise shame mistake difference change chance luck news advice suggestion
    recommendation choice option alternative bet job work effort attempt try buy purchase find
    experience stay visit trip place spot product item aspect factor element feature highlight
    star rating score word name thanks god hell shit crap damn wow lol yes etc expectation
    good bad best worst fun joy pleasure favorite favourite winner success failure mess waste
    money buck dollar cent euro percent situation condition state opportunity exception purpose goal
    middle bottom top front back edge line set step walk move run go hit shot turn"""
)

IRREGULAR_PLURALS = {
    "children": "child",
    "men": "man",
    "women": "woman",
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "lenses": "lens",
    "buses": "bus",
    "clothes": "clothes",
}
