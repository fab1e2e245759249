"""From a review as it was posted to lower-case words, commas and sentence ends."""

import html
import re
import unicodedata

_BLOCK = r"br|p|div|li|ul|ol|tr|td|h[1-6]|hr|list|olist|table|quote|blockquote"
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>[^<]*</\1>|\[img\][^\[]*\[/img\]", re.I)
_BREAKING_MARKUP = re.compile(rf"</?(?:{_BLOCK})\b[^<>]*>|\[/?(?:{_BLOCK}|\*)(?:=[^\[\]]*)?\]", re.I)
_INLINE_MARKUP = re.compile(
    r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>"
    r"|\[/?(?:[bius]|url|color|size|font|center|code|spoiler|strike|noparse)(?:=[^\[\]]*)?\]",
    re.I,
)
_LINK = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]+@\w\S*")
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_ABBREVIATION = re.compile(r"\b(mr|mrs|dr|st|vs|approx|incl|esp)\.")
# Titles and lines often run into the next sentence with only a capital to show it.
_RUN_ON = re.compile(r" (?=(?:The|This|These|We|My|Our|It|Its|They|There|If|After|When|Very|Just)\b)")
_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'", "`": "'", "´": "'", "–": " - ", "—": " - ", "…": "."})
_TOKEN = re.compile(r"[$£€]?[^\W_]+(?:(?:['/-]|(?<=\d)[.,:](?=\d))[^\W_]+)*%?|[,?&]|[^\w\s\"'$£€]")


def strip_markup(text: str) -> str:
    """Remove HTML, BBCode and links. Markup that starts a new line ends the sentence."""
    if "&" in text:
        text = html.unescape(re.sub(r"&#\d{8,};?", " ", text))
    if "<" in text or "[" in text:
        text = _INLINE_MARKUP.sub("", _BREAKING_MARKUP.sub(" . ", _HIDDEN.sub(" ", text)))
    if "://" in text or "www." in text or "@" in text:
        text = _LINK.sub(" . ", text)
    return text


def tokenize(text: str) -> list[str]:
    """Words (contractions and hyphenated words stay whole) and single punctuation marks."""
    text = strip_markup(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    if "(" in text:
        text = _ASIDE.sub(" ", text)
    text = _RUN_ON.sub(" . ", text).lower().replace("\n", " . ").replace("&", " and ")
    return _TOKEN.findall(_ABBREVIATION.sub(r"\1 ", text.replace(" w/ ", " with ")))
