"""Words as the COCO caption scorers see them: Penn Treebank tokens, lower-cased, no punctuation.

The rules were written to match the output of CoreNLP 3.4.1's tokeniser; `benchmarks/metrics.py`
measures how often they do. Each caption is read alone, so none can affect its neighbour.
"""

import re
from functools import lru_cache

_LETTER = r"(?:[^\W\d_¼-¾²³¹]|[\u0300-\u036f])"
_ALNUM = rf"(?:{_LETTER}|\d)"
_ELIDED = rf"(?:[dDoOlL]'{_ALNUM})?{_ALNUM}+"
_CLITIC = r"'(?i:s|m|d|re|ve|ll)"
_ACRONYM = r"[A-Za-z](?:\.[A-Za-z])+"
_ABBREVIATIONS = (
    "mr mrs ms dr drs prof profs sen sens rep reps atty lt col gen messrs gov govs adm rev maj sgt "
    "cpl pvt capt st ste ave pres lieut hon brig cmdr pfc spc supt det mt ft adj adv asst assoc "
    "ens insp mlle mme msgr sfc jr sr bros blvd rd esq inc co cos corp pty ltd plc dept univ intl "
    "sys assn tel est ext sq etc al seq bldg vs cf alex wm jos cie treas ph jan feb mar apr jun "
    "jul aug sep sept oct nov dec mon tue tues wed thu thurs fri ala ariz calif colo conn ct dak "
    "fla ga ind kan kans ky md mich minn mo mont neb nev okla penn tenn va vt wis wisc wyo rt"
)
# In lower case these are ordinary words.
_CAPITALISED = "Miss|Az|Ark|Del|Ill|La|Mass|Ore|Pa|Tex|Wash"

# At each position the longest match wins, and the earlier rule wins a tie. Where a rule has a
# group, only that is the token, and the rest is context that counts towards its length.
_RULES = tuple(
    re.compile(rule)
    for rule in (
        r"(?i:(can)not|(gon|wan)na|(got)ta|(lem|gim)me|('t)(?:is|was))",
        rf"({_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*){_CLITIC}",
        r"([A-Za-z]*[A-MO-Za-mo-z])(?i:n't)",
        rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*",
        rf"(?:{_CLITIC}|(?i:n't))(?![A-Za-z])",
        r"(?i:'n'|'n$|'em|'till?|'cause|'[2-9]0s|'\d\d$|[ldj]'|ol'|dunkin'|somethin'|c'mon|li'l)",
        rf"(?i:y')(?={_LETTER})",
        rf"[A-HJ-XZn]'{_LETTER}{{2,}}",
        rf"{_LETTER}+[aeiouyAEIOUY]'[aeiouA-Z]{_LETTER}*",
        rf"{_ELIDED}(?:[-_\u2010\u2011]{_ELIDED})*",
        rf"{_ALNUM}[A-Za-z0-9.,]*(?:-(?:{_ACRONYM}\.|[A-Za-z0-9]+))+",
        r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}(?:/[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}){1,2}",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"[A-Z]+(?:[+&][A-Z]+)+|[A-Z]*\$|[Cc]\+\+",
        rf"(?:{_ACRONYM}|[A-Za-z]|(?i:{_ABBREVIATIONS.replace(' ', '|')})|{_CAPITALISED})\.",
        rf"({_ALNUM}+(?:-{_ALNUM}+)*\.)[,;:]",
        r"https?://[^\s\"<>|()]*[^\s\"<>|.!?(){},-]|\w[\w.+-]*@\w+(?:[.-]\w+)*",
        rf"#{_LETTER}+|@[A-Za-z_]\w*|</?[A-Za-z][\w:.-]*/?>",
        r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]](?![A-Za-z])",
        r"\.{3,}|-+|[?!]+|\*+|_+|#+|@+|''|``|<<|>>|.",
    )
)
_SPELLINGS = str.maketrans(
    {"’": "'", "\x92": "'", "‘": "`", "\xad": None, "£": " # ", "€": " $ ", "¢": " cents "}
    | {"¼": " 1/4 ", "½": " 1/2 ", "¾": " 3/4 "}
    | dict.fromkeys("“”«»‹›–—―…", '"')
)
# The official filter lists brackets in upper case and runs after lower-casing, so they survive.
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_PUNCTUATION = re.compile(r"['`\"]+|\.+|-{1,4}|[?!,:;]")
_ENTITIES = {"&amp;": "&", "&quot;": '"', "&apos;": "'", "&lt;": "<", "&gt;": ">", "&nbsp;": " "}

# The two full stops that depend on the next word: after a lone letter one ends the sentence if
# another sentence starts, and "No." is an abbreviation only before a number.
_OPENERS = (
    "A|About|After|An|As|At|But|He|Her|Here|However|If|In|It|Many|More|Now|Once|One|Other|Our|"
    "She|Since|So|Some|Such|That|The|Their|Then|There|These|They|This|We|When|While|What|Yet|You"
)
_FINAL_LETTER = re.compile(rf"\.(?<=(?<![\w.])[A-Za-z]\.)(?=\s*$|\s+(?:{_OPENERS})\s)")
_BEFORE_NUMBER = re.compile(r"\.\s+\d")
_NUMBERED = re.compile(r"(?i)(?:nos?|figs?|ca|art|pp|op)\.")


def _lex(chunk: str) -> list[str]:
    tokens, position = [], 0
    while position < len(chunk):
        matches = (match for rule in _RULES if (match := rule.match(chunk, position)))
        longest = max(matches, key=re.Match.end)
        end = longest.end(longest.lastindex or 0)
        tokens.append(chunk[position:end])
        position = end
    return tokens


@lru_cache(maxsize=1 << 16)
def _words(chunk: str) -> tuple[str, ...]:
    """The tokens of a run of characters without white space."""
    if chunk.isascii() and chunk.isalpha() and not _RULES[0].match(chunk):
        return (chunk.lower(),)
    for entity, character in _ENTITIES.items():
        chunk = chunk.replace(entity, character)
    words = []
    for part in chunk.translate(_SPELLINGS).split():
        for token in _lex(part):
            # CoreNLP drops control characters and everything beyond 16 bits, such as emoji.
            if token.isprintable() and max(token) <= "\uffff" and not _PUNCTUATION.fullmatch(token):
                word = token.lower().replace("(", "-lrb-").replace(")", "-rrb-")
                words.append(_BRACKETS.get(word, word))
    return tuple(words)


def tokenize(text: str) -> list[str]:
    """Lower-case PTB tokens without punctuation: "A dog's toy." → a, dog, 's, toy.

    Hyphenated words stay whole and brackets become "-lrb-" and the like. No token holds white
    space, and a line break is only a space.
    """
    chunks = _FINAL_LETTER.sub("", text).split()
    if not _BEFORE_NUMBER.search(text):
        return [word for chunk in chunks for word in _words(chunk)]
    tokens: list[str] = []
    for index, chunk in enumerate(chunks):
        if index and chunk[0].isdigit() and _NUMBERED.fullmatch(chunks[index - 1]):
            tokens[-1] += "."
        tokens += _words(chunk)
    return tokens
