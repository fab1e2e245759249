# What general English opinion words mean. Nothing here belongs to one kind of product.
#
# A line is a scale with two ends. Each end lists senses; the words of a sense count as one claim. Senses on
# opposite ends oppose each other. `sign` says whether the first end is good (1), or whether that depends on
# the feature (0), in which case the ratings decide. Words that are not listed stand for themselves.
- sign: 1
  verdict: true  # these judge the feature as a whole, so any opinion of the other sign opposes them
  first:
    - good nice
    - great excellent fantastic wonderful amazing awesome superb outstanding terrific fabulous brilliant incredible exceptional phenomenal marvelous splendid top-notch stellar
    - perfect ideal flawless impeccable
    - pleasant enjoyable pleasing delightful
    - love loved loves adore
    - like liked enjoy enjoyed
    - best
  second:
    - bad poor lousy subpar crappy shitty crap shit
    - terrible awful horrible dreadful atrocious abysmal horrendous appalling horrid
    - disappointing underwhelming lackluster
    - unpleasant nasty disgusting gross
    - mediocre meh
    - annoying irritating frustrating
    - hate hated dislike disliked
    - worst
- {sign: 1, first: [clean, spotless immaculate pristine, tidy neat], second: [dirty unclean grubby grimy, filthy, stained, dusty, moldy mouldy, smelly musty, messy]}
- {sign: 1, first: [comfortable comfy, cozy cosy], second: [uncomfortable, lumpy, itchy scratchy]}
- {sign: 1, first: [quiet peaceful tranquil, calm, relaxing], second: [noisy, crowded]}
- {sign: 1, first: [friendly welcoming personable, polite courteous gracious, kind], second: [rude impolite, unfriendly surly, arrogant snobby, impatient]}
- {sign: 1, first: [helpful accommodating obliging, attentive, professional, knowledgeable], second: [unhelpful useless, inattentive careless indifferent, unprofessional incompetent]}
- {sign: 1, first: [beautiful gorgeous stunning lovely, pretty attractive appealing, cute adorable charming, elegant classy, stylish chic, flattering, spectacular breathtaking], second: [ugly unattractive unappealing, unflattering frumpy, tacky]}
- {sign: 1, first: [delicious tasty yummy, flavorful flavourful], second: [bland tasteless flavorless, inedible undrinkable]}
- {sign: 1, first: [fresh, refreshing], second: [stale, skunky]}
- {sign: 1, first: [affordable inexpensive, reasonable], second: [expensive pricey costly, overpriced outrageous]}
- {sign: 1, first: [convenient handy, central], second: [inconvenient]}
- {sign: 1, first: [interesting engaging intriguing compelling, fun entertaining, exciting, immersive, addictive addicting, satisfying rewarding], second: [boring dull uninteresting, tedious, repetitive monotonous]}
- {sign: 1, first: [unique original, creative innovative clever], second: [generic, predictable]}
- {sign: 1, first: [sturdy durable, reliable, solid], second: [flimsy, unreliable buggy glitchy, broken]}
- {sign: 1, first: [responsive, intuitive, fluid], second: [unresponsive sluggish laggy, clunky awkward clumsy, confusing]}
- {sign: 1, first: [modern, renovated refurbished updated], second: [dated outdated, worn shabby tired run-down]}
- {sign: 1, first: [safe secure], second: [unsafe dangerous sketchy]}
- {sign: 1, first: [balanced well-balanced], second: [unbalanced]}
- {sign: 1, first: [efficient, prompt], second: [inefficient]}
- {sign: 1, first: [plentiful ample abundant, varied diverse], second: [limited, lacking]}
- {sign: 1, first: [spacious roomy], second: [cramped]}
- {sign: 0, first: [large big, huge enormous massive, spacious roomy], second: [small little, tiny, cramped]}
- {sign: 0, first: [soft, silky], second: [hard firm, stiff]}
- {sign: 0, first: [smooth, creamy], second: [rough harsh]}
- {sign: 0, first: [thick dense, heavy, full, rich], second: [thin, light lightweight, watery]}
- {sign: 0, first: [strong intense powerful bold], second: [weak faint, mild subtle]}
- {sign: 0, first: [fast quick speedy], second: [slow]}
- {sign: 0, first: [easy], second: [difficult tough, challenging, hard firm]}
- {sign: 0, first: [complex], second: [simple basic]}
- {sign: 0, first: [deep], second: [shallow]}
- {sign: 0, first: [long lengthy], second: [short brief]}
- {sign: 0, first: [high], second: [low]}
- {sign: 0, first: [warm, hot], second: [cold chilly freezing]}
- {sign: 0, first: [bright vibrant vivid, pale, light lightweight], second: [dark dim, gloomy]}
- {sign: 0, first: [clear], second: [hazy cloudy murky, opaque]}
- {sign: 0, first: [loose baggy, wide], second: [tight snug, narrow]}
- {sign: 0, first: [quiet peaceful tranquil], second: [loud]}
- {sign: 0, first: [new], second: [old]}
- {sign: 0, first: [free complimentary, cheap], second: [expensive pricey costly]}
# Faint praise, which is neither a strength nor a weakness whatever the ratings say.
- {sign: 0, faint: true, first: [ok okay alright fine, decent adequate acceptable passable, average ordinary standard typical unremarkable normal, medium moderate], second: []}
