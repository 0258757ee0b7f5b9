"""A scorer that finds and types names with a pretrained BERT, and leaves the rest to the model.

    pip install torch transformers
    amortilp annotate TEXT OUT --task relations --scorer examples/bert_entities.py:score

The model is dslim/bert-base-NER, which its author trained on CoNLL-2003's Reuters news.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from amortilp import Choice, Sentence

MODEL = "dslim/bert-base-NER"
TYPES = {"PER": "Peop", "ORG": "Org", "LOC": "Loc", "MISC": "Other"}
BATCH = 16


class BertEntities:
    kinds = ("entity",)
    needs_parse = False
    version = MODEL

    def __init__(self) -> None:
        self._tags: dict[tuple[str, ...], np.ndarray] = {}

    def mentions(
        self, sentences: Sequence[Sentence], found: Sequence[Sequence[tuple[int, int]]]
    ) -> list[list[tuple[int, int]]]:
        """BERT's names, with the model's own mentions where BERT has none, as for dates."""
        self._tags = {}
        proposed = []
        for tags, own in zip(self._tagged(sentences), found, strict=True):
            names = _names([_labels()[tag] for tag in tags.argmax(axis=1)])
            free = [(a, b) for a, b in own if all(b <= c or d <= a for c, d in names)]
            proposed.append(names + free)
        return proposed

    def __call__(self, choices: Sequence[Choice], labels: Sequence[str]) -> np.ndarray:
        """The model's log-probabilities plus BERT's, in which no name at all counts as `Other`."""
        kinds = [TYPES.get(label[2:], "Other") for label in _labels()]
        to_types = np.array([[kind == label for label in labels] for kind in kinds])
        tagged = self._tagged([choice.sentence for choice in choices])
        rows = [
            tags[slice(*c.spans[0])].mean(axis=0) for c, tags in zip(choices, tagged, strict=True)
        ]
        return np.log(np.array(rows) @ to_types + 1e-3) + [choice.scores for choice in choices]

    def _tagged(self, sentences: Sequence[Sentence]) -> list[np.ndarray]:
        """Each tag's probability for each word. `mentions` has mostly worked them out already."""
        keys = [tuple(sentence.words) for sentence in sentences]
        new = sorted(set(keys).difference(self._tags), key=lambda words: (len(words), words))
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            self._tags.update(zip(batch, _tag(batch), strict=True))
        return [self._tags[key] for key in keys]


score = BertEntities()


@cache
def _loaded() -> tuple[AutoTokenizer, AutoModelForTokenClassification]:
    return AutoTokenizer.from_pretrained(MODEL), AutoModelForTokenClassification.from_pretrained(
        MODEL
    )


@cache
def _labels() -> list[str]:
    return [label for _, label in sorted(_loaded()[1].config.id2label.items())]


def _tag(sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """A word has the tags of its first piece. One past BERT's 512 pieces is outside any name."""
    tokenizer, model = _loaded()
    options = {"padding": True, "truncation": True, "max_length": 512, "return_tensors": "pt"}
    pieces = tokenizer(list(map(list, sentences)), is_split_into_words=True, **options)
    with torch.inference_mode():
        probabilities = model(**pieces).logits.softmax(dim=-1).numpy()
    tagged = []
    for row, words in enumerate(sentences):
        tags = np.eye(len(_labels()))[[_labels().index("O")] * len(words)]
        for piece, (before, word) in enumerate(pairwise([None, *pieces.word_ids(row)])):
            if word is not None and word != before:
                tags[word] = probabilities[row, piece]
        tagged.append(tags)
    return tagged


def _names(tags: Sequence[str]) -> list[tuple[int, int]]:
    names: list[tuple[int, int]] = []
    for word, (before, tag) in enumerate(pairwise(["O", *tags])):
        if tag.startswith("I-") and before[2:] == tag[2:]:
            names[-1] = (names[-1][0], word + 1)
        elif tag != "O":
            names.append((word, word + 1))
    return names
