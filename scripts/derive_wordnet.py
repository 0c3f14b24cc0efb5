"""Derive the shipped WordNet table from the WordNet 3.0 files of Debian's `wordnet-base`.

    python scripts/derive_wordnet.py /usr/share/wordnet

The table keeps each common noun's everyday senses, the hypernyms above them, the irregular
inflections, and how often each word was tagged as a noun, verb, adjective and adverb.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scenecap.files.tables import save_table
from scenecap.language.wordnet import TABLE

# WordNet's lexicographer files, by number.
ANIMAL, ARTIFACT, BODY, FOOD, LOCATION, OBJECT, PERSON, PLANT, SUBSTANCE = (
    5, 6, 8, 13, 15, 17, 18, 20, 27
)  # fmt: skip
TOPS = 3
PHYSICAL = {ANIMAL, ARTIFACT, BODY, FOOD, LOCATION, OBJECT, PERSON, PLANT, SUBSTANCE}
PHYSICAL_ENTITY = "00001930"
MIN_SHARE = 0.1
"""A later physical sense beats an abstract first one if it has this share of the word's tags."""

# Sense numbers (model-labelled) for caption words whose photographed sense the rule misses.
SENSES = """
bag 1 4 6, balloon 1 2, bar 2 3 1, baseball 2, base 3 2, basketball 2, bat 5 4, bike 2 1,
bleachers 1, board 3 2, book 2, booth 4 1, boot 1, bumper 2, cab 3 1, cake 3, calculator 2, calf 1,
cap 1 2, carriage 2 5, chicken 2 1, chip 4, climber 4, clown 2, coach 1 5, comforter 3, computer 1,
controller 3, corn 3 1, counter 1, court 4, crane 4 5, cub 3, deck 4 1, dish 1 2, dock 3 5, dome 4,
dough 1, dress 1, drink 3, egg 2, engine 1 3, fan 1 2, feeder 5, female 2, fireman 4, fish 1 2,
flower 1 2, food 1 2, football 2, forest 2, fountain 1 4, fur 2, game 1, gear 4, girl 2 1,
glass 2 1, glove 2 1, goal 3, grill 2, halter 1 3, helmet 2, hoop 2 4, hose 3, hot_dog 2 3,
hotdog 2 3, ice 1, jersey 3, keyboard 1, kite 3, lettuce 3, lid 2, light 2, lime 6, lot 2,
macaroni 2, magazine 2, male 2, market 3, mitt 2, monitor 4 5, mound 2 1, mouse 4 1, mug 4,
mustard 2, net 5 6, newspaper 3, ostrich 2, outfit 2, outlet 2, paddle 4 1, pad 4, pastry 2,
pathway 2, path 2, pepper 4, picture 1 2, pitcher 1 2, plant 2, plate 4, player 1 2, pool 1,
poster 1, post 4, puddle 2, purse 1, racket 4, radiator 2, rail 1 3, ram 5, ring 8 7, runner 6,
runway 4, scooter 2 3, screen 3 1, seat 3 4, shaker 3, sign 4, skirt 2, slide 4, snow 2, soda 2,
speaker 2 1, stage 3, stand 8 1, step 4, sticker 2, straw 4 1, stroller 2, tablet 1, table 2 3,
tail 1, tank 2 1, television 3, tie 1, toaster 2, toilet 2, top 10, track 9 4, trunk 1 5 2, tv 2,
van 5, visor 2, volleyball 2, washer 3, water 1 2, wave 1, window 1, woods 1, yard 2
"""
# Likewise, words whose photographed sense is their first in a given lexicographer file.
FILES = {
    ANIMAL: "gull loon warbler",
    ARTIFACT: "belt camper case cd coaster control cycle globe hanger hood lift mannequin "
    "pillar planter printer railroad railway scale screw tap trailer trawler wiper",
    FOOD: "beef crumb date roll shrimp slice",
}
# Links (model-labelled) that captions take for granted and WordNet lacks: word, then hypernym.
LINKS = """
boy child, girl child, baby child, toddler child, people person, crowd people, family people,
couple people, team people, audience people, jeans pants, sunglasses glasses, goggles glasses,
jet plane, airliner plane, motorbike bike, laptop computer, mother woman, father man, bride woman,
groom man, businessman man, kitten cat, calf cow, lamb sheep, mobile_phone phone, cellphone phone,
smartphone phone, ocean water, sea water, lake water, river water, street road, remote device,
skateboard board, surfboard board, snowboard board, bus vehicle, train vehicle, blouse shirt,
snowboarder athlete, skateboarder athlete, surfer athlete, biker cyclist, motorcyclist rider,
poster sign, wave water, sticker artifact, cloud object, smoke object, fire object, flame fire,
shadow object, graffiti artifact, logo artifact, stripe artifact, wii device, advertisement sign,
bubble object, buoy artifact, bus_stop structure, calendar artifact, cpu computer,
ceiling_fan device, coworker worker, crew people, dvd_player device, firetruck truck,
flip_flop shoe, foam substance, fries food, french_fry food, hairdryer appliance,
hoodie sweatshirt, iphone phone, kneepad pad, labrador dog, longboard skateboard, moon object,
nightstand table, pitbull dog, placemat mat, police people, rainbow object, signal device,
skatepark park, stoplight light, stovetop stove, street_sign sign, stuffed_animal toy,
stuffed_bear teddy, sun object, suv car, traffic_light light, trashcan bin, tshirt shirt,
wetsuit suit, artwork artifact, band people
"""


@dataclass(frozen=True)
class Synset:
    file: int
    words: list[str]
    parents: list[str]


def rows(path: Path) -> Iterator[list[str]]:
    """The fields of each line, without the indented licence header and the gloss."""
    for line in path.read_text(encoding="latin-1").splitlines():
        if not line.startswith(" "):
            yield line.partition("|")[0].split()


def read_synsets(folder: Path) -> dict[str, Synset]:
    synsets = {}
    for row in rows(folder / "data.noun"):
        end = 4 + 2 * int(row[3], 16)
        parents = [row[i + 1] for i in range(end + 1, len(row), 4) if row[i] == "@"]
        synsets[row[0]] = Synset(int(row[1]), row[4:end:2], parents)
    return synsets


def read_tag_counts(folder: Path) -> dict[tuple[str, str], Counter[int]]:
    """How often each sense was tagged in running text, by (word, part of speech)."""
    parts = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
    counts: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for key, sense, count in rows(folder / "cntlist.rev"):
        word, _, rest = key.partition("%")
        counts[word, parts[rest[0]]][int(sense)] += int(count)
    return counts


def ancestors(key: str, synsets: dict[str, Synset]) -> set[str]:
    return {key}.union(*(ancestors(parent, synsets) for parent in synsets[key].parents))


def everyday_sense(
    word: str, keys: list[str], tags: Counter[int], synsets: dict[str, Synset]
) -> str | None:
    """The first sense that is physical and not rare, or else the first; None for a proper name."""
    senses = [(n, key) for n, key in enumerate(keys, 1) if word in synsets[key].words]
    # Trade names (Frisbee) and breeds (German shepherd) are capitalised, yet common nouns.
    senses = senses or [
        (n, key)
        for n, key in enumerate(keys, 1)
        if synsets[key].file in (ANIMAL, ARTIFACT, FOOD) and synsets[key].parents and len(word) > 3
        if not word.startswith(("genus_", "family_", "order_", "class_"))
    ]
    if not senses:
        return None
    physical = [
        key
        for rank, (n, key) in enumerate(senses)
        if synsets[key].file in PHYSICAL
        or (synsets[key].file == TOPS and PHYSICAL_ENTITY in ancestors(key, synsets))
        if rank == 0 or (tags[n] + 1) / (tags.total() + len(senses)) >= MIN_SHARE
    ]
    if physical and synsets[physical[0]].file == PLANT:
        # A photographed banana is the fruit, not the herb.
        physical = [key for key in physical if synsets[key].file == FOOD] or physical
    return physical[0] if physical else senses[0][1]


def choose_senses(
    folder: Path, synsets: dict[str, Synset], counts: dict[tuple[str, str], Counter[int]]
) -> dict[str, list[str]]:
    index = {row[0]: row[-int(row[2]) :] for row in rows(folder / "index.noun")}
    nouns = {}
    for word, keys in index.items():
        if not re.fullmatch(r"[a-z-]{2,}(_[a-z-]+){0,2}", word):
            continue
        key = everyday_sense(word, keys, counts[word, "noun"], synsets)
        # Abstract compounds would slow loading, and their heads say enough.
        if key and ("_" not in word or synsets[key].file in PHYSICAL):
            nouns[word] = [key]
    for word, *numbers in (entry.split() for entry in SENSES.split(",")):
        nouns[word] = [index[word][int(n) - 1] for n in numbers]
    for file, words in FILES.items():
        for word in words.split():
            nouns[word] = [next(key for key in index[word] if synsets[key].file == file)]
    nouns["jeans"], nouns["pants"] = nouns["jean"], nouns["trouser"]
    for word, parent in (entry.split() for entry in LINKS.split(",")):
        key, above = nouns.setdefault(word, [word])[0], nouns[parent][0]
        own = synsets.get(key, Synset(synsets[above].file, [word], []))
        if key not in ancestors(above, synsets):
            synsets[key] = Synset(own.file, own.words, [*dict.fromkeys([*own.parents, above])])
    return nouns


def derive(folder: Path) -> dict[str, object]:
    synsets, counts = read_synsets(folder), read_tag_counts(folder)
    nouns = choose_senses(folder, synsets, counts)
    kept = sorted(set().union(*(ancestors(k, synsets) for keys in nouns.values() for k in keys)))
    number = {key: n for n, key in enumerate(kept)}
    table: dict[str, object] = {
        "physical_entity": number[PHYSICAL_ENTITY],
        "files": [synsets[key].file for key in kept],
        # Strings, split on first use, load several times faster than 100,000 small lists.
        "parents": [" ".join(str(number[p]) for p in synsets[key].parents) for key in kept],
        "senses": {
            word.replace("_", " "): " ".join(str(number[key]) for key in keys)
            for word, keys in sorted(nouns.items())
        },
        "noun": {w: n for w in sorted(nouns) if (n := counts[w, "noun"].total()) and "_" not in w},
    }
    for part in ("verb", "adj", "adv"):
        words = (row[0] for row in rows(folder / f"index.{part}"))
        table[part] = {word: counts[word, part].total() for word in words if word.isalpha()}
    for part in ("noun", "verb"):
        forms = rows(folder / f"{part}.exc")
        table[f"{part}_forms"] = {row[0]: row[1] for row in forms if row[0].isalpha()}
    return table


def licence(folder: Path) -> str:
    """The licence that heads each database file, without its line numbers."""
    lines = (folder / "data.adv").read_text(encoding="latin-1").splitlines()
    return "".join(re.sub(r"^ +\d+", "", line).strip() + "\n" for line in lines if line[0] == " ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun")
    parser.add_argument("--out", type=Path, default=TABLE)
    arguments = parser.parse_args()
    save_table(arguments.out, derive(arguments.wordnet))
    arguments.out.with_name("WORDNET_LICENSE").write_text(licence(arguments.wordnet))


if __name__ == "__main__":
    main()
