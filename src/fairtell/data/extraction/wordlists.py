"""General English word classes. Nothing here belongs to one kind of product."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# One letter per class, so that a sentence's tags form a string that regular expressions can parse.
# The open classes come from the lexicon: N noun, U name, J evaluative adjective, A descriptive
# adjective, R adverb, V finite verb, v bare verb, E past form, G -ing form, # number, "." sentence end.
CLOSED_CLASSES = {
    "D": word_set("the a an its their my our your his her some any no every each all both another"),
    "d": word_set("this these those"),
    "t": word_set("that"),
    "I": word_set("i we"),
    "i": word_set("it they everything"),
    "e": word_set("there"),
    "Q": word_set("there's theres"),
    "p": word_set(
        """you he she me us them him one ones something anything nothing someone anyone everyone nobody
        myself yourself itself themselves mine yours ours i'm im i've ive i'd i'll we're we've we'd we'll
        you're youre you'll you've you'd he's she's it'll let's"""
    ),
    "q": word_set("it's they're theyre that's thats"),
    "B": word_set(
        """is are was were isn't aren't wasn't weren't isnt arent wasnt werent seems seem seemed remains
        remained becomes became felt looked sounded tasted smelled"""
    ),
    "b": word_set("be been being"),
    # Linking verbs that are nouns as well: "the sound is warm", "the strings sound warm".
    "L": word_set("look looks feel feels sound sounds taste tastes smell smells"),
    "H": word_set("has have had offers offered provides provided gives delivers includes boasts"),
    "K": word_set(
        "love loved loves liked enjoy enjoyed hate hated dislike disliked adore appreciate appreciated"
    ),
    "M": word_set(
        """can could will would may might must do does did can't cant cannot couldn't couldnt won't wont
        wouldn't wouldnt don't dont doesn't doesnt didn't didnt hasn't haven't hadn't havent"""
    ),
    "C": word_set("and or nor"),
    "Y": word_set("but yet"),
    "X": word_set("although though because however whereas while whilst since cause therefore then"),
    # What follows these is supposed, asked or dependent, not stated.
    "W": word_set(
        """if unless whether when whenever where which who whom whose what what's whats why how until till
        wish hope hoping should suppose assuming"""
    ),
    "O": word_set("of than"),
    "T": word_set("to"),
    "w": word_set("with"),
    "S": word_set("so"),
    "A": word_set("light medium"),
    "R": word_set(
        """very not too quite pretty really rather fairly super extra way just also still always never
        overall somewhat kinda bit well enough more less most much even almost here far"""
    ),
    # Adjectives that point or count rather than describe.
    "j": word_set(
        """other same first second third last next previous own only many few several such whole entire
        main certain particular various new current following former latter due able unable likely sure
        actual single multiple further early past recent usual later per additional least lower upper
        front top available similar different possible necessary present real final original"""
    ),
}

# Verdicts that the sentiment lexicon lacks, or that the tagger's lexicon files under another class.
EVALUATIVE = word_set(
    """fun ok okay alright fine decent solid sturdy flimsy durable reliable unreliable spacious roomy cozy
    cosy comfy cramped noisy quiet spotless helpful unhelpful courteous attentive efficient convenient
    inconvenient affordable overpriced pricey reasonable smooth bland tasty refreshing responsive
    unresponsive intuitive clunky outdated dated worn lacking balanced polished accommodating welcoming
    inviting relaxing engaging challenging rewarding satisfying disappointing annoying frustrating boring
    confusing amazing stunning charming interesting entertaining outstanding pleasing appealing
    underwhelming overwhelming overpowering limited detailed varied broken crowded top-notch"""
)

# Nouns that name no property of any product: placeholders, amounts, times, people, verdicts.
EMPTY_NOUNS = word_set(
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

# Nouns that a training sentence may be about, but that are no aspect of an item to a shopper.
NOT_ASPECTS = word_set(
    """weather rain sun snow wind sky summer winter spring autumn fall season holiday vacation birthday
    wedding honeymoon anniversary flight traffic city town country boyfriend girlfriend partner spouse parent
    baby toddler uncle aunt cousin grandma grandmother grandfather niece nephew colleague coworker neighbor
    neighbour dog cat mum hubby guest customer visitor tourist traveler traveller player gamer user reader
    height figure hair skin tummy belly stomach boob breast butt booty thigh torso eye face mind heart brain
    right left check favor date photo pic picture model retailer xs xxs xl xxl petite regular medium small
    large cons pros tops call comparison solution description reviews plan decision request feeling memory
    sleep rest total overall truth sign member sample batch lb lbs oz ml cl one two three lots tons loads
    nothing everything anything something others while today tad future entry title event flaw contradiction
    attention group block retreat sight force series improvement goodness kudos mine whole latter former first
    last next ones type yours alot order purchase sale difference key trick cause chance success situation
    moment hope wish doubt guess"""
)

# The reviewer's own after "my"; otherwise parts of a garment or a drink.
BODY_PARTS = word_set(
    """arm leg hip waist bust chest shoulder neck body head hand foot back frame shape size build mouth nose
    palate taste ankle calf knee wrist finger ear weight curve side rear bottom cup bra pc computer rig"""
)

# Nouns that mean something else without the noun before them: "the pool area" is not "the area".
RELATIONAL_NOUNS = word_set(
    """area system machine level size selection quality center centre station access space room speed
    pressure head line list mode control time rate fee charge service shop store table door card screen
    bar floor hole length value support effect character presence profile"""
)

# An adjective and a noun that name one thing.
COMPOUNDS = frozenset(
    pair.replace("_", " ")
    for pair in word_set(
        """front_desk dim_sum main_course hot_tub hot_water cold_water hot_dog hot_chocolate hot_sauce
        fast_food fine_dining hard_drive happy_hour flat_screen wide_screen high_speed high_tea high_rise
        high_season low_season high_school high_score high_end low_end high_floor higher_floor low_floor
        light_switch light_bulb soft_drink dark_chocolate dark_fruit dark_malt pale_malt pale_ale brown_ale
        amber_ale red_ale strong_ale golden_ale brown_sugar red_wine white_wine black_pepper sweet_potato
        sour_cream hidden_object open_world fast_travel free_roam hard_mode easy_mode normal_mode
        single_player local_co-op living_room dining_room sitting_room swimming_pool air_conditioning
        voice_acting learning_curve operating_system public_transport public_transportation short_story
        big_screen full_screen bad_guy good_guy wet_bar dry_cleaning dry_clean long_run sweet_spot skinny_jean
        best_western great_wall light_rail loading_screen starting_point finishing_touch remote_control
        hit_detection hit_box easy_chair quick_look fair_share key_card arm_hole"""
    )
)
