from itertools import product

import numpy as np
import pytest
import torch

from scenecap.language.vocabulary import END, UNKNOWN, Vocabulary
from scenecap.models.config import Decoding
from scenecap.models.papers.batch import GraphBatch, Subgraphs
from scenecap.models.papers.search import sample_top_k, search

VOCABULARY = Vocabulary(["a", "sink", "and"])


@pytest.fixture
def decoder_and_context(make_network, make_graph):
    network = make_network(words=len(VOCABULARY))
    network.decoder.output.weight.data *= 8
    encoded = network.encode(GraphBatch.of([make_graph(3)], torch.device("cpu")))
    masks = np.array([[1, 1, 0], [0, 1, 1]]) > 0
    return network.decoder, network.condition(encoded, Subgraphs(np.zeros(2, int), masks))[0]


def spoken(words):
    return [word for word in words.tolist() if word != END]


def test_a_wide_beam_ranks_sentences_as_exhaustive_search_does(decoder_and_context):
    decoder, context = decoder_and_context
    found = search(decoder, context, Decoding(beam=39, max_words=3))
    for row in range(2):
        scored = []
        for words in (w for length in (1, 2, 3) for w in product((2, 3, 4), repeat=length)):
            targets = torch.tensor([[*words, END][:3]])
            logits, (attention,) = decoder(context[row : row + 1], targets, targets >= 0)
            log_prob = logits.log_softmax(1).gather(1, targets.T).sum().item()
            scored.append((log_prob, list(words), attention))
        for beam, (log_prob, words, attention) in enumerate(
            sorted(scored, key=lambda s: -s[0])[:8]
        ):
            assert spoken(found.words[row, beam]) == words
            assert found.log_probs[row, beam].item() == pytest.approx(log_prob, abs=1e-4)
            assert torch.allclose(
                found.log_attention[0][row, beam, : len(attention)], attention, atol=1e-5
            )


@pytest.mark.parametrize("top_k", [0, 5])
def test_no_unknown_word_and_no_empty_sentence_however_likely(decoder_and_context, top_k):
    decoder, context = decoder_and_context
    decoder.output.bias.data[[END, UNKNOWN]] += 50
    words = search(decoder, context, Decoding(top_k=top_k)).words
    assert (words != UNKNOWN).all()
    assert (words[..., 0] != END).all()


@pytest.mark.parametrize(("temperature", "share"), [(1.0, 2 / 3), (0.5, 4 / 5)])
def test_top_k_sampling_follows_the_tempered_distribution(temperature, share):
    log_probs = torch.tensor([0.1, 0.6, 0.3]).log().expand(20000, 3)
    drawn = sample_top_k(log_probs, 2, temperature, torch.Generator().manual_seed(0))
    assert (drawn != 0).all()
    assert (drawn == 1).float().mean().item() == pytest.approx(share, abs=0.01)
