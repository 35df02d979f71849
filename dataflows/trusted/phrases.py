"""How the scripted person puts things. `new` is what they now want, and `old` what they do not."""

FILLERS = ("um,", "uh,", "er,", "hmm,", "well,", "oh,", "so,", "ah...")
UNSTOCKED = ("coffee", "sugar", "pasta", "flour", "soup", "cocoa", "lentils")

REQUESTS = (
    "could I have the {new}?",
    "the {new}, please",
    "{new}",
    "can you get me the {new}?",
    "I'd like the {new}",
    "please bring me some {new}",
    "hello, I need the {new}",
    "would you mind fetching the {new}?",
    "pass me the box of {new}",
    "I'm looking for the {new}",
)
VAGUE = (
    "I need something from the shelf",
    "hello?",
    "can you get me that box?",
)
REPEATS = (
    "I said the {new}",
    "the {new}, then",
    "in that case the {new}",
    "just the {new}",
)
AGREEMENTS = (
    "yes",
    "yes, please",
    "that's right",
    "yep",
    "correct",
    "yes, the {new}",
    "sure, go ahead",
    "that's the one",
    "OK",
    "exactly, thanks",
)
CORRECTIONS = (
    "no, not the {old}, the {new}",
    "sorry, I meant the {new}",
    "no, the {new}",
    "the {new}, not the {old}",
    "actually, make that the {new}",
    "I don't want the {old}, I want the {new}",
    "yes... no, wait, the {new}",
    "could I have the {new} instead of the {old}?",
    "forget the {old}, bring the {new}",
    "I said {old} but I meant {new}",
)
SECOND_THOUGHTS = (
    "sorry, I meant the {new}",
    "I've changed my mind, I'd like the {new}",
    "please put the {old} back and bring the {new}",
    "thanks, but could I have the {new} instead?",
    "can you swap the {old} for the {new}?",
    "that's the {old}, I needed the {new}",
    "I'd rather have the {new} than the {old}",
    "I don't need the {old} after all, get me the {new}",
)
THANKS = ("thanks", "thank you", "perfect", "great, that's all")
