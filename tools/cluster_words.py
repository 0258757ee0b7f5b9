"""Makes `tasks/models/words/clusters.txt.gz` from the word vectors of a spaCy pipeline.

Every model of format 2 was trained with the shipped file, so another file needs a new format.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import spacy
import srsly
from sklearn.cluster import KMeans

WORDS = 80_000
FINE, MIDDLE, COARSE = 1200, 240, 40


def commonest_words(pipeline: str) -> tuple[list[str], np.ndarray]:
    """The commonest words of letters, each in its commonest case, and their directions."""
    vocab = spacy.blank("en").vocab.from_disk(Path(pipeline, "vocab"))
    usual: dict[str, str] = {}
    for key in srsly.read_msgpack(Path(pipeline, "vocab", "key2row")):  # Commonest first.
        word = vocab.strings[key]
        if word.isascii() and word.replace(".", "").isalpha():
            usual.setdefault(word.lower(), word)
    words = list(usual.values())[:WORDS]
    vectors = np.array([vocab.get_vector(word) for word in words])
    return words, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def clustered(points: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and the clusters' directions."""
    found = KMeans(n, init="random", n_init=1, max_iter=15, random_state=0).fit(points)
    centres = found.cluster_centers_
    return found.labels_, centres / np.linalg.norm(centres, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", help="the folder of en_core_web_lg that holds vocab/")
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    words, vectors = commonest_words(arguments.pipeline)
    fine, centres = clustered(vectors, FINE)
    middle, centres = clustered(centres, MIDDLE)
    coarse, _ = clustered(centres, COARSE)
    members: list[list[str]] = [[] for _ in range(FINE)]
    for word, cluster in sorted(zip(words, fine, strict=True)):
        members[cluster].append(word)
    lines = (f"{coarse[middle[n]]} {middle[n]} {' '.join(members[n])}\n" for n in range(FINE))
    arguments.file.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
