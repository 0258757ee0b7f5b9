import numpy as np

from amortilp.tasks.hashing import Features, Strings, joined
from amortilp.tasks.linear import Classifier, index_features


def keys(*names):
    return Strings.of(names).keys().tolist()


def test_pieces_have_the_key_of_the_name_that_they_spell():
    words = Strings.of(["mill", "", "Zoë \0\ud83d"])
    found = joined("a,b", words, np.array([True, False, True]), np.array([0, 7, 12]))
    assert found.keys().tolist() == keys(
        "a,b mill True 0", "a,b  False 7", "a,b Zoë \0\ud83d True 12"
    )
    runs = joined("name", words.runs(np.array([0, 2, 0]), np.array([2, 2, 1])))
    assert runs.keys().tolist() == keys("name mill ", "name ", "name mill")
    assert len(set(keys(*(f"w {n}" for n in range(100_000))))) == 100_000


def test_a_classifier_adds_the_weights_of_the_features_that_it_knows():
    def features(*words):
        built = Features(2)
        built.add("word", Strings.of(words), owners=np.array([0, 0, 0, 1]), once=True)
        return built

    vocabulary, rows = index_features(features("a", "b", "a", "b"), min_count=1)
    assert rows.sum(axis=1).tolist() == [3, 2]
    weights = np.zeros((3, 1))
    weights[vocabulary.columns(Strings.of(["bias", "word a", "word b"]).keys()), 0] = [1, 0.1, 20]
    stored = Classifier.pruned(vocabulary, weights).to_arrays("it")
    scores = Classifier.from_arrays(stored, "it", 1).scores(features("a", "a", "new", "b"))
    assert np.allclose(scores, [[1.1], [21]])
