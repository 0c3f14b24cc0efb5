"""Fit the object head: boxes, interest, label corrections and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from scenecap.datasets.scenes import Scene
from scenecap.graph.boxes import box_iou
from scenecap.vision.backbone import download_owlvit
from scenecap.vision.objects import ZERO_SHOT_SHARPNESS
from scenecap.vision.text import embed_texts
from scripts.descent import descend
from scripts.heads.labels import LabelSet
from scripts.heads.networks import ObjectNetwork
from scripts.heads.targets import Target, find_targets

_BACKGROUND_SHARE = 0.15
_MIN_EXAMPLES = 12
_ZERO_SHOT_PULL = 0.15
_STOCK_LAYERS = {
    "boxes.mlp.0": "box_head.dense0",
    "boxes.mlp.2": "box_head.dense1",
    "boxes.mlp.4": "box_head.dense2",
    "embed": "class_head.dense0",
    "shift": "class_head.logit_shift",
    "scale": "class_head.logit_scale",
}


@dataclass(frozen=True)
class Sample:
    """One photo's training tokens."""

    targets: list[Target]
    captions: int
    tokens: Tensor
    """(targets with a patch, 768)."""
    background: Tensor
    """(K, 768): a random share of the other tokens."""
    background_probability: Tensor
    """(K,): their best zero-shot probability, as annotations miss many objects."""


def load_stock(head: ObjectNetwork, labels: LabelSet) -> None:
    """Start from OWL-ViT's published heads."""
    weights = load_file(download_owlvit() / "model.safetensors")
    for ours, theirs in _STOCK_LAYERS.items():
        layer = {part: weights[f"{theirs}.{part}"] for part in ("weight", "bias")}
        head.get_submodule(ours).load_state_dict(layer)
    head.queries.copy_(torch.from_numpy(embed_texts(labels.names)))
    head.families.copy_(torch.tensor(labels.families))


@torch.no_grad()
def sample_photo(head: ObjectNetwork, labels: LabelSet, scene: Scene, tokens: Tensor) -> Sample:
    """Call with the stock head and patch tokens (P, 768) in fp16."""
    boxes = head.boxes(tokens.float(), head.prior).clamp(0, 1).numpy()
    logits = head.zero_shot(tokens.float())
    targets = find_targets(scene, labels, boxes, logits.numpy())
    patches = [target.patch for target in targets if target.patch is not None]
    rng = np.random.default_rng(list(scene.id.encode()))
    background = torch.from_numpy(rng.random(len(tokens)) < _BACKGROUND_SHARE)
    background[patches] = False
    probability = logits[background].amax(1).sigmoid()
    return Sample(targets, len(scene.references), tokens[patches], tokens[background], probability)


def _generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0).prod(1)
    hull = (a[:, 2:].maximum(b[:, 2:]) - a[:, :2].minimum(b[:, :2])).prod(1)
    union = (a[:, 2:] - a[:, :2]).prod(1) + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return shared / union + union / hull - 1


def _fit_boxes(head: ObjectNetwork, targets: list[Target], tokens: Tensor) -> None:
    drawn = torch.tensor([index for index, target in enumerate(targets) if target.drawn])
    patches = torch.tensor([target.patch for target in targets])
    truth = torch.tensor([target.box for target in targets])

    def loss(rows: Tensor) -> Tensor:
        rows = drawn[rows]
        boxes = head.boxes(tokens[rows].float(), head.prior[patches[rows]])
        return (
            2 * (boxes - truth[rows]).abs().sum(1) + 1 - _generalised_iou(boxes, truth[rows])
        ).mean()

    descend("Boxes", head.boxes.parameters(), loss, len(drawn), epochs=3, batch=256, rate=2e-4)


def _fit_interest(head: ObjectNetwork, samples: Sequence[Sample], tokens: Tensor) -> None:
    """Two probabilities for each token: it is an object; a given caption mentions it."""
    shares = [
        len({caption for caption, _ in target.mentions}) / max(sample.captions, 1)
        for sample in samples
        for target in sample.targets
        if target.patch is not None
    ]
    probability = torch.cat([sample.background_probability for sample in samples])
    exists = torch.cat([torch.ones(len(tokens)), probability])
    truth = torch.stack([exists, torch.cat([torch.tensor(shares), 0 * probability])], 1)
    weight = torch.cat(
        [torch.ones(len(tokens)), torch.full_like(probability, 1 / _BACKGROUND_SHARE)]
    )
    every = torch.cat([tokens, *(sample.background for sample in samples)])

    def loss(rows: Tensor) -> Tensor:
        logits = head.interest(head.standardise(every[rows].float()))
        return binary_loss(logits, truth[rows], weight[rows, None])

    descend(
        "Interest", head.interest.parameters(), loss, len(every), epochs=3, batch=512, rate=2e-3
    )


def _fit_labels(
    head: ObjectNetwork, labels: LabelSet, targets: list[Target], tokens: Tensor, background: Tensor
) -> None:
    """Cross-entropy with the names that captions use, or with a whole family where none does.

    Our boxes are mostly people and dogs. So that rarer things keep their names, the head is also
    pulled towards the zero-shot answer, on these tokens and on background ones.
    """
    known = [i for i, target in enumerate(targets) if target.names or target.family is not None]
    counts = np.bincount(
        [name for t in targets for name in set(t.names)], minlength=len(labels.names)
    )
    unwanted = torch.tensor(labels.unwanted)
    head.supervised.copy_(torch.from_numpy(counts >= _MIN_EXAMPLES) | unwanted)
    for parameter in head.correction[-1].parameters():
        nn.init.zeros_(parameter)

    def loss(rows: Tensor) -> Tensor:
        indices = [known[row] for row in rows.tolist()]
        chosen = [targets[index] for index in indices]
        others = background[torch.randint(len(background), (len(rows) // 2,))]
        batch = torch.cat([tokens[indices], others]).float()
        zero_shot = head.zero_shot(batch)
        log_probabilities = head.label_logits(batch, zero_shot).log_softmax(1)

        wanted = (ZERO_SHOT_SHARPNESS * zero_shot).masked_fill(unwanted, -1e4).softmax(1)
        wanted[: len(rows)] *= _ZERO_SHOT_PULL
        named = [(row, name, 1 / len(t.names)) for row, t in enumerate(chosen) for name in t.names]
        named_rows, names, weights = (torch.tensor(column) for column in zip(*named, strict=True))
        wanted.index_put_((named_rows, names), weights, accumulate=True)
        unnamed = [row for row, target in enumerate(chosen) if not target.names]
        members = head.families == torch.tensor([chosen[row].family for row in unnamed])[:, None]
        by_family = log_probabilities[unnamed].masked_fill(~members, -1e4).logsumexp(1)
        return -((wanted * log_probabilities).sum() + by_family.sum()) / len(rows)

    parameters = head.correction.parameters()
    descend("Labels", parameters, loss, len(known), epochs=3, batch=512, rate=1.5e-3, decay=0.1)


def fit_objects(head: ObjectNetwork, labels: LabelSet, samples: Sequence[Sample]) -> None:
    targets = [t for sample in samples for t in sample.targets if t.patch is not None]
    tokens = torch.cat([sample.tokens for sample in samples])
    spread, mean = torch.std_mean(tokens.float(), 0)
    head.mean.copy_(mean)
    head.spread.copy_(spread)
    head.train()
    _fit_boxes(head, targets, tokens)
    _fit_interest(head, samples, tokens)
    _fit_labels(head, labels, targets, tokens, torch.cat([s.background[::4] for s in samples]))
    head.eval()


def judge_nodes(
    scene: Scene, labels: LabelSet, names: np.ndarray, boxes: np.ndarray, classes: set[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes the instance boxes can judge (their family is in `classes`), and which are right.

    A node is right if it is the first to meet a box of its family at IoU ≥ 0.5.
    """
    families = np.array(labels.families)[names]
    right = np.zeros(len(names), bool)
    for instance in scene.instances or ():
        label = labels.find(instance.label)
        if label is not None:
            fits = (box_iou(instance.box, boxes)[0] >= 0.5) & (families == labels.families[label])
            right[np.flatnonzero(fits & ~right)[:1]] = True
    return np.isin(families, list(classes)), right


def fit_calibrator(head: ObjectNetwork, evidence: Tensor, right: Tensor) -> None:
    """`evidence` (K, 9) has to come from photos that the other heads were not fitted on."""

    def loss(rows: Tensor) -> Tensor:
        return binary_loss(head.calibrator(evidence[rows])[:, 0], right[rows].float())

    descend(
        "Calibration",
        head.calibrator.parameters(),
        loss,
        len(right),
        epochs=30,
        batch=256,
        rate=1e-2,
    )
