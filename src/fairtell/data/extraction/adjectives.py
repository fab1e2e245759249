"""Which words can be an opinion, and which only strengthen, classify or point."""

from fairtell.data.extraction.wordlists import EVALUATIVE, word_set

# Verdicts: said before a noun, they are asserted of it wherever the phrase stands.
VERDICTS = EVALUATIVE | word_set(
    """good great nice excellent wonderful fantastic lovely beautiful gorgeous perfect superb terrific awesome
    fabulous brilliant incredible exceptional impeccable impressive pleasant delightful delicious yummy cute
    adorable pretty elegant stylish classy chic attractive handsome friendly polite professional gracious kind
    knowledgeable prompt comfortable uncomfortable clean immaculate dirty filthy bad poor terrible horrible
    awful dreadful lousy mediocre rude unfriendly ugly nasty disgusting gross weird odd strange unpleasant
    shabby tired dingy smelly stale dull tedious repetitive buggy glitchy addictive addicting enjoyable funny
    hilarious clever unique creative innovative immersive atmospheric memorable flattering unflattering itchy
    scratchy frumpy versatile luxurious generous fair cheap expensive inexpensive ideal magnificent
    spectacular breathtaking phenomenal stellar marvelous marvellous exquisite authentic inventive romantic
    useful useless handy tasteless flavorful flavourful soggy greasy overcooked undercooked sloppy awkward
    superior inferior adequate inadequate acceptable average ordinary unremarkable passable faulty defective
    flawless exciting compelling intriguing catchy lame stupid ridiculous outrageous pathetic horrid subpar
    neat cool drinkable unbeatable lackluster tacky trendy sleek speedy snappy sluggish laggy stained
    neglected disorganised disorganized rushed uninspired inspired refined sophisticated soothing gripping
    caring meh so-so faded gleaming sparkling calming amusing irritating distracting depressing appalling
    shocking rundown run-down unbalanced"""
)

# Said of the item as a whole, these only repeat its rating.
OVERALL = word_set(
    """good great nice excellent wonderful fantastic lovely beautiful gorgeous perfect superb terrific awesome
    amazing fabulous brilliant incredible outstanding fine ok okay alright decent solid cool bad poor terrible
    horrible awful best worst better worse"""
)

COLOURS = word_set(
    """black white brown red orange yellow green blue pink purple grey gray gold golden amber copper tan beige
    ruby mahogany off-white offwhite ivory straw bronze navy reddish brownish yellowish orangish khaki"""
)
SHADES = word_set("dark light deep pale bright medium off") | COLOURS

# Qualities that can be said after "is" as well as before a noun. A corpus adds its own.
QUALITIES = word_set(
    """big small large huge tiny enormous massive long short wide narrow tall deep shallow thick thin heavy
    light lightweight soft hard firm stiff rough loose tight snug baggy boxy bulky sheer stretchy silky flowy
    warm cold hot lukewarm chilly fresh sweet sour bitter tart salty spicy dry moist juicy crisp crispy creamy
    rich strong weak mild faint subtle intense bold bright dark dim pale clear hazy cloudy murky opaque frothy
    foamy fluffy watery fruity malty hoppy dense sticky fast quick slow easy difficult simple complex tough
    loud calm peaceful busy lively safe unsafe modern old new old-fashioned high low free steep plain vibrant
    vivid colorful colourful delicate feminine airy stuffy musty tidy messy sharp blurry flat minimal moderate
    ample plentiful extensive sparse basic tender portable stable casual quaint quirky creepy scary tense
    central lasting lingering relaxed see-through lacy slim"""
)

# Never an opinion: they classify, point, state a circumstance, or tell how a person feels.
NOT_OPINIONS = word_set(
    """available unavailable open closed ready able unable willing due likely unlikely sure certain aware
    present absent gone done left right wrong true false own such same similar equal identical separate
    located situated included connected attached adjacent opposite near nearby next close far online offline
    happy glad sorry pleased impressed surprised satisfied disappointed excited interested tempted worried
    afraid lucky fortunate eager keen used supposed necessary important essential possible impossible main
    double twin triple single continental executive daily nightly weekly annual local live indoor outdoor
    inner outer overall total complete entire whole general specific particular typical usual normal regular
    standard extra additional optional initial final actual mere sole utter chief former latter little much
    many more most less least few several numerous enough worth full only very alone non personal private
    public social international national american english french italian german belgian chinese japanese
    mexican indian asian european british spanish thai irish western eastern imperial favorite favourite grand
    obvious apparent evident clear-cut responsible capable reminiscent correct absolute primary secondary
    special petite xs medium-sized 1st 2nd 3rd non-smoking smoking potential dead alive asleep sick hungry"""
)

INTENSIFIERS = word_set(
    """very really so quite pretty rather fairly super extra extremely incredibly absolutely totally truly
    genuinely exceptionally amazingly surprisingly remarkably highly completely utterly especially
    particularly somewhat slightly bit kinda downright mostly just also still always all both definitely
    actually generally relatively reasonably simply that as fully newly"""
)
NEGATIONS = word_set("not never n't hardly barely scarcely rarely seldom neither nor")
# Part of the opinion: "too small" is not "small".
DEGREES = word_set("too overly almost nearly more most less least")
# "Not always clean" and "once elegant" are neither the claim nor its opposite.
UNCERTAIN = word_set(
    """sometimes occasionally once formerly previously initially originally probably possibly maybe perhaps
    supposedly apparently allegedly seemingly potentially hopefully normally as partly"""
)
