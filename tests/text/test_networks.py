import numpy as np
import pytest
import spacy
from thinc.api import expand_window, with_array

from amortilp.text.networks import hasten

TEXTS = ["Oswald killed Kennedy, and Ruby killed Oswald.", "", "Oswald", "Good news! Good news!"]


@pytest.mark.parametrize("sees_neighbours", [False, True])
def test_words_get_spacys_vectors_and_share_them_only_where_they_may(pipeline, sees_neighbours):
    nlp = spacy.load(pipeline)
    embedding = nlp.get_pipe("tagger").model.get_ref("tok2vec").get_ref("embed")
    if sees_neighbours:
        embedding.layers.insert(-1, with_array(expand_window(1)))
    docs = list(map(nlp.make_doc, TEXTS))
    expected = embedding.predict(docs)
    hasten(nlp)
    assert (embedding.layers[-1].name == "embed_once") != sees_neighbours
    for found, own in zip(embedding.predict(docs), expected, strict=True):
        np.testing.assert_allclose(found, own, atol=1e-5)
