# The words of the synthetic sample. Changing any of them changes the sample.
#
# In a phrase, {was} and {it} (the object pronoun) agree with the feature. No phrase names a feature,
# so each sentence is about exactly one.

# Slots: {adjective} is one or two words of the tone, {opposite} one of the other tone, {very} is optional.
tones:
  good:
    frames:
      - the {feature} {was} {very} {adjective}
      - the {feature} proved {very} {adjective}
      - we found the {feature} {very} {adjective}
      - i thought the {feature} {was} {very} {adjective}
      - we loved the {adjective} {feature}
      - i liked the {adjective} {feature}
      - we were pleased with the {adjective} {feature}
      - the {adjective} {feature} {was} a highlight
      - the {feature} turned out to be {very} {adjective}
    very: [really, truly, genuinely]
    openers: [happily, best of all, i must say, as promised, to our delight, once again]
    endings: [throughout our stay, from start to finish, on every visit, even in high season, this time]
  mixed:
    frames:
      - the {feature} {was} {very} {adjective}
      - we found the {feature} {very} {adjective}
      - i thought the {feature} {was} {very} {adjective}
      - the {feature} seemed {very} {adjective}
      - the {feature} struck me as {very} {adjective}
      - i would call the {feature} {very} {adjective}
    very: [fairly, pretty, mostly]
    openers: [overall, all in all, on the whole, to be fair, as expected]
    endings: [for a short trip, for this part of town, by local standards, for what we paid, this time]
    adjectives: [average, acceptable, ordinary, decent, reasonable, unremarkable, passable]
    details:
      - but nothing to write home about
      - so we had no complaints
      - though we have had better elsewhere
      - and we soon got used to {it}
      - which is all we needed
  bad:
    frames:
      - the {feature} {was} {very} {adjective}
      - the {feature} proved {very} {adjective}
      - we found the {feature} {very} {adjective}
      - i thought the {feature} {was} {very} {adjective}
      - we hated the {adjective} {feature}
      - the {feature} {was} not {opposite}
      - we had to put up with the {adjective} {feature}
      - the {adjective} {feature} {was} a letdown
      - the {feature} turned out to be {very} {adjective}
    very: [really, rather, quite, downright]
    openers: [sadly, unfortunately, to be honest, worst of all, i am afraid, to our dismay]
    endings: [throughout our stay, from start to finish, on every visit, even in low season, this time]

# Topics and their features, commonest first. "+" marks a plural.
topics:
  living space:
    features: [room, suite, bedroom, apartment, balcony]
    good: [spacious, bright, comfortable, clean, lovely, airy]
    bad: [cramped, dark, dirty, stuffy, small, gloomy]
    praise: [with plenty of space for our bags, so we felt at home right away, and looked just like the photos]
    blame: [with nowhere to put our bags, so we asked to move, and looked nothing like the photos]
  people:
    features: [staff+, receptionist, manager, waiters+, concierge, porters+, housekeepers+, bartender]
    good: [friendly, helpful, polite, attentive, kind, cheerful]
    bad: [rude, unhelpful, careless, cold, impatient, arrogant]
    praise: [and always remembered our names, whenever we asked for anything, and we thanked everyone on leaving]
    blame: [and nobody ever apologised, whenever we asked for anything, so we stopped asking for help]
  place:
    features: [location, neighbourhood, area, street, surroundings+]
    good: [great, convenient, safe, charming, peaceful, pleasant]
    bad: [inconvenient, unsafe, noisy, dull, dirty, unpleasant]
    praise: [with shops and museums close by, so we walked everywhere, and we enjoyed our evening strolls]
    blame: [with nothing to do nearby, so we took taxis everywhere, and we stayed in after dark]
  meals:
    features: [breakfast, food, dinner, buffet, lunch, snacks+]
    good: [delicious, fresh, tasty, generous, excellent, varied]
    bad: [bland, stale, greasy, awful, cold, disappointing]
    praise: [with lots of local dishes, so we never ate anywhere else, and there was plenty for vegetarians]
    blame: [with hardly any choice, so we ate out instead, and there was nothing for vegetarians]
  sleep:
    features: [bed, pillows+, mattress, sheets+, duvet, blankets+]
    good: [comfortable, soft, clean, cosy, wonderful, luxurious]
    bad: [uncomfortable, stained, dirty, musty, rough, terrible]
    praise: [so we slept well every night, and i woke up fully rested, which made it hard to get up]
    blame: [so we barely slept, and i lay awake for hours, "and nobody offered to change {it}"]
  help:
    features: [service, check-in, front desk, housekeeping, checkout, booking process]
    good: [quick, efficient, smooth, professional, excellent, flawless]
    bad: [slow, chaotic, sloppy, poor, frustrating, disorganised]
    praise: [so we never had to wait, even when a large tour arrived, and every request was handled at once]
    blame: [so we waited almost an hour, even when nobody else was around, and we had to ask three times]
  washing:
    features: [bathroom, shower, bathtub, toilet, sink]
    good: [spotless, modern, clean, nice, gleaming, stylish]
    bad: [dirty, mouldy, leaky, smelly, grimy, disgusting]
    praise: [and had clearly just been renovated, and everything worked as it should, and got scrubbed every day]
    blame: [and badly needed a scrub, and the drain kept blocking, so we had to call someone twice]
  cost:
    features: [price, rates+, bill, fees+, deposit]
    good: [fair, affordable, reasonable, modest, attractive, sensible]
    bad: [steep, unfair, excessive, outrageous, ridiculous, absurd]
    praise: [with no hidden extras, compared with other places nearby, so we booked another night]
    blame: [with several hidden extras, compared with other places nearby, so we left a night early]
  scenery:
    features: [view, garden, terrace, courtyard, beach, grounds+]
    good: [beautiful, stunning, lovely, gorgeous, peaceful, delightful]
    bad: [dull, ugly, dreary, bleak, disappointing, depressing]
    praise: [especially around sunset, so we took dozens of pictures, "and we admired {it} every morning"]
    blame: [with cranes on every side, so we took no pictures, despite what the brochure says]
  bathing:
    features: [pool, spa, sauna, hot tub, steam bath]
    good: [relaxing, clean, warm, inviting, fantastic, quiet]
    bad: [crowded, dirty, cold, tiny, neglected, unpleasant]
    praise: [and stayed open until late, so we went every afternoon, "and we often had {it} to ourselves"]
    blame: [and closed far too early, so we only went once, and smelled strongly of chlorine]
  electronics:
    features: [wifi, television, internet, phone, sockets+, key cards+]
    good: [reliable, good, excellent, modern, dependable, faultless]
    bad: [unreliable, useless, faulty, outdated, poor, annoying]
    praise: [and worked on the first try, and never let us down, which mattered on a work trip]
    blame: [and stopped working twice, "and nobody came to fix {it}", which mattered on a work trip]
  venues:
    features: [restaurant, bar, lounge, cafe, rooftop]
    good: [lively, elegant, welcoming, cosy, great, stylish]
    bad: [crowded, loud, overpriced, gloomy, boring, shabby]
    praise: [so we spent most evenings there, and we always found a table, with live music at weekends]
    blame: [so we spent our evenings elsewhere, and we never found a table, with music blaring until midnight]
  shared space:
    features: [lobby, building, corridors+, entrance, elevators+, stairs+]
    good: [elegant, bright, clean, impressive, handsome, immaculate]
    bad: [shabby, dingy, dirty, tired, smelly, dark]
    praise: [and made a fine first impression, and had been carefully restored, with fresh flowers everywhere]
    blame: [and made a poor first impression, and needed a coat of paint, with rubbish left lying around]
  drinks:
    features: [coffee, tea, cocktails+, juice, wine, beer]
    good: [delicious, excellent, refreshing, superb, tasty, good]
    bad: [watery, weak, lukewarm, bitter, awful, tasteless]
    praise: [so i ordered a second round, and came with a smile, and cost less than in town]
    blame: [so i switched to plain lemonade, and took ages to arrive, and cost more than in town]
  utilities:
    features: [air conditioning, heating, water pressure, lighting, ventilation]
    good: [effective, reliable, perfect, steady, excellent, consistent]
    bad: [weak, erratic, useless, feeble, poor, unreliable]
    praise: [and took a second to adjust, at any hour of the day, which is rare in older hotels]
    blame: [and could not be adjusted, at any hour of the day, "and nobody came to look at {it}"]
  furnishing:
    features: [decor, furniture, carpets+, curtains+, sofa, wardrobe, artwork]
    good: [tasteful, stylish, modern, elegant, beautiful, attractive]
    bad: [dated, worn, ugly, dusty, tacky, faded]
    praise: [and gave the place real character, and looked brand new, and had been chosen with care]
    blame: [and should have been replaced years ago, and made the place feel sad, and had seen better days]
  transport:
    features: [parking, shuttle, airport transfer, valet, bike rental]
    good: [convenient, reliable, affordable, handy, excellent, efficient]
    bad: [expensive, unreliable, slow, chaotic, awkward, terrible]
    praise: [and saved us a lot of time, so getting around was easy, and needed no reservation]
    blame: [and wasted half our morning, so we nearly missed our flight, and had to be booked days ahead]
  supplies:
    features: [towels+, toiletries+, bathrobes+, slippers+, soap]
    good: [lovely, luxurious, plentiful, fresh, nice, fragrant]
    bad: [scarce, poor, nasty, old, inferior, horrible]
    praise: [and got replaced every morning, which felt like a treat, and we never had to ask for more]
    blame: [and never got replaced, so bring your own, and we kept having to ask for better]
  facilities:
    features: [gym, kitchen, playground, laundry, business centre]
    good: [modern, clean, spacious, practical, useful, excellent]
    bad: [tiny, outdated, cramped, neglected, dirty, poor]
    praise: [and had everything we needed, "so we used {it} most days", and the equipment looked new]
    blame: [and half the equipment was broken, "so we gave up on {it}", and often stayed locked all day]
