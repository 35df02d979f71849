"""Reads one English reply: which cartons it asks for or turns down, and whether it agrees.

A request is read boldly, as the person will be asked to confirm it. An agreement moves the arm,
so every word of one must be known.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_YES = _words(
    "yes yeah yea yep yup yah aye y ok okay sure right correct exactly indeed absolutely certainly"
    " definitely affirmative true please fine good great perfect lovely alright confirm confirmed"
    " agree agreed ahead proceed course precisely mhm huh"
)
_ASSENT = re.compile(r"\b(thats|that is) (it|the one|what i)\b|\b(go (on|for)|do it|got it)\b")
_IDIOMS = re.compile(r"\b(no (problem|worries)|why not|(if you|i) dont mind|spot on|you bet)\b")
_HARMLESS = _words(
    "um umm uh uhh er erm hm hmm mm oh ah well so and then now just very quite really much the a"
    " some that thats this it its is are was be one ones what i id im ill you youre me my do does"
    " would will can could want wanted like need meant mean said asked for of to on go got get have"
    " bring fetch give take sounds looks thanks thank cheers box carton packet all thing hello hi"
    " hey there here from shelf something"
)
_NO = _words("no nope nah n negative wrong incorrect false mistake")
_NOT = _words("not dont didnt doesnt isnt wasnt arent never neither nor wont cant")
_AGAINST = _NOT | _words("forget skip cancel scratch drop without except leave return remove than")
_SWAPS = _words("swap exchange replace change switch trade")
_SPURNED = _words("back away wrong mistake")  # after a name
_BREAKS = _words(", but and so because just")
_STOPS = re.compile(r"[.;:!?…—-]|\b(?=(can|could|would|may) (i|you)\b|you (can|could)\b)")
_ARTICLES = _words("the some a an of any")
_KNOWN = _YES | _HARMLESS | _NO | _AGAINST | _SWAPS | _SPURNED | _BREAKS | _words("other instead")
_NEAR = 0.8  # how like a name a misspelling is


@dataclass(frozen=True)
class Meaning:
    asked: tuple[str, ...]  # in the order said
    spurned: frozenset[str]
    is_either: bool  # it names several in one breath
    is_yes: bool  # and no word of it is unknown or casts doubt
    is_no: bool
    stranger: str  # a thing that it seems to ask for, and that is not among the names


def understand(text: str, names: Collection[str]) -> Meaning:
    words = _tokens(text, names)
    asked, spurned = [], set()
    start = 0  # of the words that bear on the next name
    for index, word in enumerate(words):
        if word in names:
            if _is_spurned(words[start:index], words[index + 1 :], names):
                spurned.add(word)
            else:
                asked.append(word)
                spurned.discard(word)
        if word in names or word in _BREAKS:
            start = index + 1
    rest = [word for word in words if word not in names and word != ","]
    is_plain = all(word in _YES | _HARMLESS for word in rest)
    assents = bool(_YES.intersection(rest) or _ASSENT.search(" ".join(rest)) or asked)
    shape = " ".join("@" if word in asked else word for word in words if word not in _ARTICLES)
    pairs = pairwise(words)
    strangers = [
        b for a, b in pairs if a in _ARTICLES and b not in _KNOWN | _ARTICLES and b not in names
    ]
    return Meaning(
        asked=tuple(name for name in asked if name not in spurned),
        spurned=frozenset(spurned),
        is_either=bool(re.search(r"@ (and|or) @", shape)),
        is_yes=assents and is_plain and rest != ["huh"],
        is_no=bool((_NO | _NOT).intersection(rest)),
        stranger=strangers[-1] if strangers else "",
    )


def _tokens(text: str, names: Collection[str]) -> list[str]:
    """Words in lower case, with a comma for any stop. Each name is one, as it is spelt."""
    spelt = {"_".join(re.findall(r"\w+", name.casefold())): name for name in names}
    text = _IDIOMS.sub("ok,", re.sub("['\u2019]", "", text.casefold()))
    for key in sorted(spelt, key=len, reverse=True):
        text = re.sub(r"\b" + key.replace("_", r"[\s_-]+") + r"\b", key, text)
    tokens = []
    for word in re.findall(r"\w+|,", _STOPS.sub(", ", text)):
        is_common = word in _KNOWN and word not in spelt
        near = [] if is_common else get_close_matches(word, spelt, 1, _NEAR)
        tokens.append(spelt[near[0]] if near else word)
    return tokens


def _is_spurned(before: Sequence[str], after: Sequence[str], names: Collection[str]) -> bool:
    """`before` runs back to the last stop or name."""
    lead = [word for word in before if word not in ("the", "some", "a", "any", "that", "this")]
    if (
        lead[-2:] in (["instead", "of"], ["place", "of"])
        or lead[-1:] == ["back"]
        or lead == ["over"]
    ):
        return True
    if _AGAINST.intersection(lead) and not {"mind", "meant"}.intersection(lead[-3:]):
        return True
    if lead[-1:] and lead[-1] in _SWAPS:
        return True
    for word in after[:4]:
        if word in _BREAKS or word in names or word in ("not", "from", "at"):
            break
        if word in _SPURNED:
            return True
    return False
