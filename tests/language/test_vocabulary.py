"""From a decoder's words back to a sentence."""

from scenecap.language.vocabulary import write_sentence


def test_sentences_read_as_sentences():
    text, spans = write_sentence(["a", "man", "'s", "dog", "is", "n't", "here"])
    assert text == "A man's dog isn't here."
    assert [text[start:end] for start, end in spans[1:4]] == ["man", "'s", "dog"]
