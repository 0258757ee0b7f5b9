"""Runs a spaCy pipeline's networks with less arithmetic, and with the same weights."""

from typing import Any

import numpy as np

from amortilp.arrays import offsets_of

_ENDS_OF_AN_EMBEDDING = ["extract_features", "ragged2list"]
_WORD_BY_WORD = {"list2ragged", "ints-getitem", "hashembed", "maxout", "layernorm", "dropout"}


def hasten(nlp: Any) -> None:
    """Change the pipeline in place. It can no longer be trained."""
    from thinc.api import Model, NumpyOps

    ops = NumpyOps(use_blis=False)  # NumPy's BLAS is faster than the one that spaCy brings.
    for _, component in nlp.pipeline:
        model = getattr(component, "model", None)
        for layer in list(model.walk()) if isinstance(model, Model) else ():
            if type(layer.ops) is NumpyOps:
                layer.ops = ops
                if _embeds_words_alone(layer):
                    rest = layer.layers[1:]
                    layer.layers[1:] = [Model("embed_once", _embed_once, layers=rest, ops=ops)]


def _embeds_words_alone(layer: Any) -> bool:
    """Whether it is spaCy's embedding without word vectors, which looks at no neighbour."""
    if [end.name for end in layer.layers[:1] + layer.layers[-1:]] != _ENDS_OF_AN_EMBEDDING:
        return False
    between = (inner for step in layer.layers[1:-1] for inner in step.walk())
    return all(inner.layers or inner.name in _WORD_BY_WORD for inner in between)


def _embed_once(model: Any, features: list[Any], is_train: bool) -> tuple[list[Any], None]:
    """Words with the same features, which are most words of a batch, share one embedding."""
    words = np.concatenate(features)
    as_bytes = words.view(f"V{words.itemsize * words.shape[1]}").ravel()
    _, firsts, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
    values = [words[firsts]]
    for layer in model.layers:
        values = layer.predict(values)
    return np.split(values[0][kinds], offsets_of(list(map(len, features)))[1:-1]), None
