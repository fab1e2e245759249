"""Which of a stranger's words may be shown to a customer."""

import re

_ANYWHERE = "fuck|shit(?!ake)|bitch|nigg(?:a|er)|asshole|arsehole|douche|whore"
_WORDS = (
    r"(?:bull)?crap\w*|(?:god)?damn\w*|piss\w*|retard(?:s|ed)?|(?:dumb|jack|bad|kick)?(?:ass|asses|assed|arse)"
    r"|bastards?|cunts?|dick(?:s|heads?)?|cocks?|twats?|wank\w*|slut\w*|fag(?:s|gots?)?|tits|pussy|bollocks|turds?"
    r"|f[uc]?c?k(?:ing?|ed)|wtf|stfu|af"
)
_MASKED = r"\b[a-z]{1,2}[*#]{2,}|\b[a-z]{1,2}[*#@$]+[a-z]|♥{3}"  # some sites print hearts for swearing
_CONTACTS = r"https?://|www\.|\w@\w+\.\w|\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
_UNFIT = re.compile(rf"{_ANYWHERE}|\b(?:{_WORDS})\b|{_MASKED}|{_CONTACTS}")


def fit_to_show(text: str) -> bool:
    """Free of common English swearing and slurs, and of links, e-mail addresses and telephone numbers."""
    return not _UNFIT.search(text.lower())
