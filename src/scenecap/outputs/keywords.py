"""A result's keywords, and the broader ones by which a pug is found under "dog".

The lists are model-labelled.
"""

from functools import cache

from scenecap.language.wordnet import hypernyms, noun_lemma, senses
from scenecap.results import Result

_HEADINGS = {
    "animal": "animal",
    "animal|bird": "bird",
    "animal|bird|duck": "duck",
    "animal|bird|owl": "owl",
    "animal|bird|parrot": "parrot",
    "animal|bear": "bear",
    "animal|cat": "house cat",
    "animal|cow": "cattle",
    "animal|dog": "dog",
    "animal|fish": "fish",
    "animal|horse": "horse",
    "animal|insect": "insect",
    "animal|insect|butterfly": "butterfly",
    "animal|monkey": "monkey",
    "animal|reptile": "reptile",
    "animal|reptile|snake": "snake",
    "animal|sheep": "sheep",
    "appliance": "home appliance",
    "bag": "bag, luggage",
    "building": "building, dwelling, tower",
    "building|house": "house",
    "clothing": "clothing, footwear",
    "clothing|hat": "hat, cap",
    "clothing|shirt": "shirt",
    "clothing|shoe": "footwear",
    "drink": "beverage",
    "drink|coffee": "coffee",
    "drink|wine": "wine",
    "electronics": "electronic equipment, electronic device, camera, television",
    "electronics|computer": "computer",
    "electronics|phone": "telephone",
    "food": "nutrient, solid food",
    "food|bread": "bread",
    "food|cheese": "cheese",
    "food|dessert": "dessert, cake, pastry",
    "food|fruit": "edible fruit",
    "food|meat": "meat",
    "food|sandwich": "sandwich",
    "food|vegetable": "vegetable",
    "furniture": "furniture",
    "furniture|bed": "bed",
    "furniture|chair": "chair",
    "furniture|table": "table",
    "jewelry": "jewelry",
    "kitchenware": "tableware, kitchen utensil",
    "landscape": "geological formation, body of water",
    "musical instrument": "musical instrument",
    "person": "person",
    "person|athlete": "athlete",
    "person|child": "child",
    "plant": "flora",
    "plant|flower": "flower",
    "plant|tree": "tree",
    "room": "room",
    "sports equipment": "sports equipment, sports implement, ball",
    "tool": "hand tool, power tool",
    "toy": "toy",
    "vehicle": "vehicle",
    "vehicle|aircraft": "aircraft",
    "vehicle|aircraft|airplane": "airplane",
    "vehicle|bicycle": "bicycle",
    "vehicle|boat": "watercraft",
    "vehicle|bus": "bus",
    "vehicle|car": "car",
    "vehicle|motorcycle": "motorcycle",
    "vehicle|train": "train, locomotive",
    "vehicle|truck": "truck",
}
"""Each heading, and the WordNet nouns whose kinds go under it."""
_PLACED = {
    "": "band, bank, bleacher, cabin, cardinal, counter, drone, foreground, fry, menu, pin, pink, "
    "pocket, slide, stall, toilet seat, toothpick, top, trough, website, wrapper, boxer, notebook",
    "animal": "badger, beaver, dolphin, leopard, lobster, mole, octopus, seal, tiger, whale",
    "animal|bird": "peacock, swallow",
    "animal|cat": "kitten, kitty, siamese",
    "animal|horse": "foal",
    "animal|reptile": "turtle",
    "bag": "handbag, purse",
    "building": "castle, hut",
    "clothing": "belt, glove, sock, tights",
    "clothing|hat": "ball cap, cap",
    "clothing|shoe": "boot, flip flop, sandal, sneaker, tennis shoe",
    "drink": "juice, milk",
    "food": "chocolate, corn, taco",
    "furniture": "bookshelf, cupboard",
    "jewelry": "bracelet",
    "kitchenware": "bowl, mug, wine glass",
    "landscape": "desert, forest, island, mountain top, volcano",
    "plant": "bamboo, hay",
    "plant|flower": "daffodil, dandelion, hibiscus, iris, lavender, lily, lotus, rose, tulip",
    "plant|tree": "birch, cedar, christmas tree, elm, fir, maple, oak, spruce",
    "sports equipment": "skateboard, ski, snowboard, surfboard",
    "tool": "drill, hammer",
    "vehicle": "tram",
    "vehicle|aircraft": "hot air balloon",
    "vehicle|motorcycle": "moped, motorbike",
    "vehicle|train": "caboose, passenger car, train car, train engine",
}
"""Nouns that WordNet puts elsewhere than a photo's owner would. The first have no heading."""


def keyword(word: str) -> str:
    """One spelling for "Dogs" and "dog"."""
    return noun_lemma(" ".join(word.lower().replace(",", " ").split()))


def keywords(result: Result) -> list[str]:
    """The nouns that have a box, each once, those of the best caption first."""
    nouns = (grounding for caption in result.captions for grounding in caption.groundings)
    labels = {node.id: node.label for node in result.graph.nodes}
    # A trigger word is its node's label, and has to stay as it was typed.
    words = (g.word if g.word == labels.get(g.node) else keyword(g.word) for g in nouns)
    return list(dict.fromkeys(words))


@cache
def _headings_by_sense() -> dict[int, str]:
    return {
        senses(noun)[0]: heading
        for heading, nouns in _HEADINGS.items()
        for noun in nouns.split(", ")
    }


@cache
def _headings_by_noun() -> dict[str, str]:
    placed = {noun: heading for heading, nouns in _PLACED.items() for noun in nouns.split(", ")}
    return {heading.rpartition("|")[2]: heading for heading in _HEADINGS} | placed


def _heading(sense: int) -> str:
    """The nearest heading above a WordNet sense, or "" if there is none."""
    headings = _headings_by_sense()
    return next((headings[above] for above in hypernyms(sense) if above in headings), "")


def keyword_path(noun: str) -> tuple[str, ...]:
    """A singular noun after its broader words: ("animal", "dog", "pug").

    A noun whose senses lie under different headings, such as "mouse", gets none.
    """
    if (heading := _headings_by_noun().get(noun)) is None:
        first, *others = [_heading(sense) for sense in senses(noun)] or [""]
        agreed = all(other.partition("|")[0] == first.partition("|")[0] for other in others)
        heading = first if agreed else ""
    return tuple(dict.fromkeys(filter(None, [*heading.split("|"), noun])))
