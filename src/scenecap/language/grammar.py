"""The closed word classes of caption English."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = word_set("a an the this these those another each every some any no both either")
POSSESSIVES = word_set("his her its their my your our")
NUMBERS = word_set(
    "one two three four five six seven eight nine ten eleven twelve several many few multiple "
    "various numerous"
)
PREPOSITIONS = word_set(
    "aboard about above across after against along alongside amid amidst among amongst around as "
    "at atop away before behind below beneath beside besides between beyond by despite down "
    "during for from in inside into like near next of off on onto out outside over past through "
    "throughout to toward towards under underneath up upon via with within without"
)
CONJUNCTIONS = word_set("and or & but")
SUBORDINATORS = word_set("while whilst when where because if so then there here what how")
RELATIVES = word_set("that which who whom whose")
BE = word_set("is are was were be been being am 're")
HAVE = word_set("has have had having")
PRONOUNS = word_set(
    "it he she they them him we you i me us himself herself itself themselves others"
)
ADVERBS = word_set("not n't also just together almost only all too -lrb- -rrb-")
COLOURS = word_set(
    "beige black blue brown burgundy gold golden gray green grey khaki maroon navy orange pink "
    "purple red silver tan teal turquoise violet white yellow"
)

_CLASSES = {
    "DET": DETERMINERS | POSSESSIVES,
    "NUM": NUMBERS,
    "PREP": PREPOSITIONS,
    "AND": CONJUNCTIONS,
    "SUB": SUBORDINATORS,
    "REL": RELATIVES,
    "BE": BE,
    "HAVE": HAVE,
    "PRON": PRONOUNS,
    "ADV": ADVERBS,
    "'S": word_set("'s"),
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words}


def closed_class(word: str) -> str | None:
    """The class of a function word or number; None for a word that needs its context."""
    return "NUM" if word.isdigit() else _CLASS_OF.get(word)
