"""The detector's label set, and which labels can name the same object."""

from collections.abc import Iterable

from scenecap.language.support import label_of_ending
from scenecap.language.wordnet import is_kind_of, is_physical, noun_lemma

# The source lists hold misspellings and odd lemmas, which users would see.
_SPELLINGS = {
    "back pack": "backpack", "blond-hair": "blond hair", "brocolli": "broccoli",
    "graffitus": "graffiti", "grafitti": "graffiti", "hair drier": "hair dryer", "jean": "jeans",
    "pant": "pants", "red-hair": "red hair", "reign": "rein", "sandwhich": "sandwich",
    "scissor": "scissors", "short": "shorts", "skiier": "skier", "skii": "ski", "skiis": "ski",
    "snow board": "snowboard", "sunglass": "sunglasses", "tee shirt": "t-shirt",
    "trouser": "trousers", "tshirt": "t-shirt",
    "bandanna": "bandana", "eye glasses": "eyeglasses", "headphone": "headphones",
    "little girl": "girl", "moustache": "mustache", "people": "person", "she": "woman",
    "someone": "person", "stair": "stairs", "swim trunk": "swim trunks", "young man": "man",
}  # fmt: skip
# Model-labelled. WordNet's hyponyms will not do: they make every sign a stop sign.
_FAMILIES = (
    "airplane, aircraft, jet, plane", "bicycle, bike", "boat, canoe, kayak, sailboat, ship, yacht",
    "bird, duck, eagle, flamingo, goose, ostrich, parrot, pigeon, seagull, swan",
    "bottle, beer bottle, water bottle, wine bottle", "bench, park bench", "bear, polar bear",
    "baseball bat, bat", "baseball glove, baseball mitt, catcher's mitt, mitt",
    "cake, birthday cake, cupcake", "car, jeep, minivan, police car, sedan, suv, taxi, taxi cab",
    "cat, kitten, kitty", "cell phone, cellphone, iphone, phone, smartphone", "clock, alarm clock",
    "chair, armchair, beach chair, lounge chair, office chair, recliner", "couch, sofa",
    "cow, bull, calf, cattle, ox", "cup, coffee cup, mug", "dining table, picnic table, table",
    "dog, puppy", "fire hydrant, hydrant", "handbag, purse", "horse, pony", "sheep, lamb, ram",
    "keyboard, computer keyboard", "laptop, laptop computer", "mouse, computer mouse",
    "motorcycle, dirt bike, moped, motor bike, motorbike", "oven, stove", "suitcase, luggage",
    "remote, controller, game controller, remote control, wii remote", "sink, bathroom sink",
    "sandwich, burger, hamburger", "teddy bear, stuffed bear, teddy", "tennis racket, racket",
    "sports ball, ball, baseball, basketball, football, soccer ball, tennis ball, volleyball",
    "tie, bow tie, neck tie, necktie", "toilet, toilet bowl", "truck, fire truck, firetruck",
    "traffic light, stop light, stoplight, traffic signal", "train, locomotive, passenger train",
    "tv, computer monitor, monitor, television", "pizza, pizza slice", "umbrella, parasol",
    "shirt, blouse, dress shirt, jersey, t-shirt, tank top", "hat, baseball cap, beanie, cap",
    "jacket, blazer, coat, ski jacket", "pants, jeans, slacks, trousers", "road, roadway, street",
    "shoe, sneaker, tennis shoe", "tree, palm tree, pine tree", "glasses, eyeglasses, sunglasses",
    "water, lake, ocean, ocean water, pond, river, sea", "grass, field, grass field, lawn",
    "banana, banana bunch", "bathroom, restroom", "bookshelf, bookcase", "cabinet, cupboard",
    "counter, countertop", "fries, french fries, french fry", "frisbee, disc", "hill, hillside",
    "knife, butter knife", "lamp, floor lamp, table lamp", "plant, potted plant", "tub, bathtub",
    "plate, paper plate, platter", "rock, boulder, stone", "sign, street sign, traffic sign",
    "sweater, hoodie, sweatshirt", "swimsuit, bathing suit, bikini, swim trunks", "woods, forest",
    "track, railroad, railroad track, railway, train track", "wall, brick wall, stone wall",
    "path, pathway, trail, walkway", "beach, sand, shore, shoreline", "vegetable, veggie",
)  # fmt: skip
_NOT_PEOPLE = frozenset({"band", "bleacher", "fan", "fry", "speaker"})
_VAGUE = frozenset(
    {"animal", "attire", "body", "clothes", "clothing", "furniture", "garb", "item", "object"}
    | {"outfit", "vehicle"}
)


def _spelt(name: str) -> str:
    lemma = noun_lemma(name.strip().lower())
    return _SPELLINGS.get(lemma, lemma)


class LabelSet:
    """Singular nouns, each with the index of its family's first label."""

    def __init__(self, names: Iterable[str]) -> None:
        spelt = {_spelt(name) for name in names} | {"person"}
        split = {name for name in spelt if " " in name and name.replace(" ", "") in spelt}
        self.names = tuple(sorted(spelt - split))
        self._indices = {name: index for index, name in enumerate(self.names)}
        self._indices |= {name: self._indices[name.replace(" ", "")] for name in split}
        self.unwanted = [name in _VAGUE or not is_physical(name) for name in self.names]
        """Labels, such as "clothing" and "view", to use only where a caption does."""
        people = [n for n in self.names if is_kind_of(n, "person") and n not in _NOT_PEOPLE]
        self.families = list(range(len(self.names)))
        for family in (["person", *people], *(line.split(", ") for line in _FAMILIES)):
            members = [self._indices[name] for name in family if name in self._indices]
            for member in members:
                self.families[member] = members[0]

    def find(self, noun: str) -> int | None:
        """The label for a noun, or else for its longest known ending: "tennis pro" has none."""
        return label_of_ending(noun, lambda ending: self._indices.get(_spelt(ending)))
