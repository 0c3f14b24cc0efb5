"""Every loss of both papers, weighted in one place."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from scenecap.graph.scene_graph import SceneGraph
from scenecap.models.papers.batch import GraphBatch, Subgraphs, pad
from scenecap.models.papers.network import CaptionNetwork, Encoded
from scenecap.training.config import TrainConfig
from scenecap.training.loop import Step
from scenecap.training.papers.examples import CaptionExample, Example
from scenecap.training.papers.gasn import GASN
from scenecap.training.papers.language_stage import LanguageVectors
from scenecap.training.papers.sampling import draw_labelled, reference_subgraphs


def region_loss(log_weights: Tensor, targets: Tensor) -> Tensor:
    """CGRL eq. 10 and 12: the mean of −log weight (M, K) over all (word, right region) pairs."""
    return -(log_weights * targets).sum() / targets.sum().clamp(min=1)


class CaptionObjective(nn.Module):
    def __init__(
        self,
        network: CaptionNetwork,
        config: TrainConfig,
        graph_of: Callable[[str], SceneGraph],
    ) -> None:
        super().__init__()
        self.network, self.config, self.graph_of = network, config, graph_of
        self.language: LanguageVectors | None = None
        """CGRL's frozen first stage, where the network has a language encoder."""
        if network.config.consensus == "aligned":
            self.gasn = GASN(network.config.node_size)

    def forward(self, examples: Sequence[Example], rng: np.random.Generator, epoch: int) -> Step:
        step, network = Step(), self.network
        graphs = [self.graph_of(example.key) for example in examples]
        encoded = network.encode(GraphBatch.of(graphs, network.device))
        captions = [caption for example in examples for caption in example.captions]
        photos = np.repeat(np.arange(len(examples)), [len(e.captions) for e in examples])

        if network.config.subgraphs:
            subgraphs = self._choose(step, encoded, examples, graphs, photos, rng)
        else:
            subgraphs = Subgraphs(photos, np.ones((len(photos), encoded.nodes.shape[1]), bool))
        if self.language:
            spoken = self.language.of([caption.text for caption in captions])
            if encoded.vectors is None:
                whole = None if encoded.whole is None else encoded.whole[photos]
                encoded = Encoded(encoded.nodes[photos], spoken, whole)
                subgraphs = replace(subgraphs, photos=np.arange(len(photos)))
            else:
                others = self.language.sample(len(spoken), rng)
                self._align(step, spoken, others, encoded.vectors, photos)

        order = np.argsort([-len(caption.words) for caption in captions], kind="stable")
        self._decode(step, encoded, subgraphs[order], [captions[row] for row in order], epoch)
        return step

    def _nouns(self, caption: CaptionExample) -> np.ndarray:
        return caption.best if self.config.reference_subgraphs == "boxes" else caption.matched

    def _choose(
        self,
        step: Step,
        encoded: Encoded,
        examples: Sequence[Example],
        graphs: Sequence[SceneGraph],
        photos: np.ndarray,
        rng: np.random.Generator,
    ) -> Subgraphs:
        """Train the sGPN, and give each caption the better-scored of its two positives."""
        nouns = [[self._nouns(caption) for caption in example.captions] for example in examples]
        references = [
            reference_subgraphs(graph, np.stack([found.any(0) for found in captions]))
            for graph, captions in zip(graphs, nouns, strict=True)
        ]
        masks = np.concatenate(references)
        if self.config.sgpn_weight:
            drawn = [
                np.concatenate(draw_labelled(example.subgraphs(masks.shape[1]), own, rng), axis=1)
                for example, own in zip(examples, references, strict=True)
            ]
            four = np.concatenate(drawn)  # (captions, 2 positives + 2 negatives, N)
            flat = four.reshape(-1, masks.shape[1])
            logits = self.network.sgpn(encoded.nodes, photos.repeat(4), flat).view(-1, 4)
            labels = logits.new_tensor([1, 1, 0, 0]).expand_as(logits)
            step.add(
                "sgpn", binary_cross_entropy_with_logits(logits, labels), self.config.sgpn_weight
            )
            masks = four[np.arange(len(four)), logits[:, :2].argmax(1).cpu().numpy()]
        return Subgraphs(photos, masks)

    def _align(
        self, step: Step, spoken: Tensor, others: Tensor, translated: Tensor, photos: np.ndarray
    ) -> None:
        """CGRL eq. 5. A discriminator still trains when its weight is 0, to show the gap."""
        weights = self.config.node_alignment, self.config.edge_alignment
        losses = self.gasn(spoken, others, translated)
        for name, weight, own in zip(("node", "edge"), weights, losses, strict=True):
            step.add(f"{name}_discriminator", own.discriminator, 0.1)
            step.add(f"{name}_alignment", own.translator, weight)
            step.note(f"{name}_accuracy", own.accuracy)
        step.add(
            "paired", (translated[photos] - spoken).square().mean(), self.config.paired_alignment
        )
        step.note("domain_distance", (translated.mean(0) - spoken.mean(0)).square().mean().sqrt())

    def _decode(
        self,
        step: Step,
        encoded: Encoded,
        subgraphs: Subgraphs,
        captions: Sequence[CaptionExample],
        epoch: int,
    ) -> None:
        network, config = self.network, self.config
        context, slots = network.condition(encoded, subgraphs)
        words, mask = pad([caption.words.astype(int) for caption in captions], network.device)
        sampling = min(0.05 * (epoch // 5), 0.25) if config.scheduled_sampling else 0.0
        logits, (log_attention, *_) = network.decoder(context, words, mask, sampling)
        step.add("caption", cross_entropy(logits, words.T[mask.T]), 1.0)
        if not config.region_weight and not config.localisation_weight:
            return

        right = np.zeros((*words.shape, slots.shape[1]), bool)
        for row, caption in enumerate(captions):
            nodes = caption.boxed & subgraphs.masks[row]
            right[row, caption.positions] = nodes[:, slots[row]]
        targets = torch.from_numpy(right).to(network.device).transpose(0, 1)[mask.T]
        nouns = targets.any(1)
        targets, log_attention = targets[nouns], log_attention[nouns]
        step.add("region", region_loss(log_attention, targets), config.region_weight)
        if network.config.localiser:
            regions = context.memories[0].values.index_select(0, mask.T.nonzero()[nouns, 1])
            located = network.localise(words.T[mask.T][nouns], regions, log_attention)
            step.add("localisation", region_loss(located, targets), config.localisation_weight)
