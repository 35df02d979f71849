"""Made-up product names for a shelf, some of which are easily taken for each other."""

import random
from collections.abc import Callable

LONGEST_NAME = 12
LOOK_ALIKE_SHARE = 0.7  # of shelves hold one of the wanted name
_OTHER_PAIR_SHARE = 0.3  # hold two more that resemble each other

_ONSETS = "B Br Bl C Cr Cl D Dr F Fl Fr G Gr Gl H J K Kr L M N P Pr Pl R S St Sp Sk T Tr V W Z"
_VOWELS = "a e i o u a e o ai ea oa"
_MIDDLES = "b d l m n r v z x ld lm lv lk rn rm rv rd rb rl nd ns nz mb sk st ss ll nn"
_ENDINGS = "a o y ex ia io is on an en el al ol or ar um us et ix ora ina eo ax il"
_GOODS = (
    "Tea Rice Soap Salt Oats Corn Bran Malt Mint Chai Soda Gel Wax Mix Flax Rye Nuts Figs Soup "
    "Milk Jam Gum Dye Glue Zinc Balm Tape Pins Sage Dill Miso Tofu Sago Peas Oil Bars Kelp Lime"
)
_DOSES = "10 20 25 30 40 50 60 75 80 100 125 150 200 250 300 400 500 600 750 800"
_SUFFIXES = "XL HD Pro Max Eco Bio Go 2 3"
_RUDE = ("Dild", "Fann", "Homo", "Horny", "Nazi", "Peni", "Porn", "Puss", "Semen", "Vulv")
_SIMILAR = ("aeou", "il", "nmrh", "bdh", "vy", "sz", "kx", "tf")  # each set looks alike in print


def draw_names(rng: random.Random, count: int) -> list[str]:
    """All differ, and the first is the wanted one. Either of a pair may be the altered one."""
    while True:
        names: list[str] = []
        for share in (LOOK_ALIKE_SHARE, _OTHER_PAIR_SHARE):
            names += _pair(rng) if rng.random() < share else (_name(rng), _name(rng))
        names += [_name(rng) for _ in range(count - len(names))]
        if len(set(names)) == len(names) and not any(name.startswith(_RUDE) for name in names):
            return names[:count]


def _pair(rng: random.Random) -> list[str]:
    alter = rng.choice(_ALTERATIONS)
    while True:
        name = _name(rng)
        other = alter(name, rng)
        if other != name and len(other) <= LONGEST_NAME:
            return rng.sample([name, other], 2)


def _name(rng: random.Random) -> str:
    while True:
        brand = "".join(_one_of(part, rng) for part in (_ONSETS, _VOWELS, _MIDDLES, _ENDINGS))
        name = f"{brand} {_one_of(_DOSES if rng.random() < 0.3 else _GOODS, rng)}"
        if len(name) <= LONGEST_NAME:
            return name


def _one_of(words: str, rng: random.Random) -> str:
    return rng.choice(words.split())


# An alteration that does not apply to a name gives it back unchanged.


def _change_letter(name: str, rng: random.Random) -> str:
    at = rng.randrange(1, name.index(" "))
    similar = next((letters for letters in _SIMILAR if name[at] in letters), name[at])
    return name[:at] + rng.choice(similar) + name[at + 1 :]


def _swap_letters(name: str, rng: random.Random) -> str:
    at = rng.randrange(1, name.index(" ") - 1)
    return name[:at] + name[at + 1] + name[at] + name[at + 2 :]


def _add_suffix(name: str, rng: random.Random) -> str:
    return f"{name} {_one_of(_SUFFIXES, rng)}"


def _change_dose(name: str, rng: random.Random) -> str:
    brand, rest = name.split()
    return f"{brand} {_one_of(_DOSES, rng)}" if rest.isdigit() else name


def _join_rn(name: str, rng: random.Random) -> str:
    return name.replace("rn", "m", 1)


_ALTERATIONS: tuple[Callable[[str, random.Random], str], ...] = (
    _change_letter,
    _swap_letters,
    _add_suffix,
    _change_dose,
    _join_rn,
)
