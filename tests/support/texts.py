"""Sentences for the tests of reading and annotating, and a tiny spaCy pipeline that knows them."""

from pathlib import Path

NEWS = Path(__file__).parents[1] / "fixtures" / "news.conllu"


def news_sentences():
    from amortilp.files.location import Location
    from amortilp.text.conllu import records
    from amortilp.text.passage import DocumentFile, Reading

    file = DocumentFile(Location.of(NEWS), "news", Reading())
    return [record.read().sentence for record in records(file)]


def train_pipeline(folder):
    """Save a pipeline that has learned the sentences of NEWS by heart."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    encoder = {
        "@architectures": "spacy.HashEmbedCNN.v2",
        "pretrained_vectors": None,
        "width": 32,
        "depth": 2,
        "embed_size": 500,
        "window_size": 1,
        "maxout_pieces": 2,
        "subword_features": True,
    }
    nlp.add_pipe(
        "tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": encoder}}
    )
    parser = nlp.get_factory_meta("parser").default_config["model"] | {"tok2vec": encoder}
    nlp.add_pipe("parser", config={"model": parser, "min_action_freq": 1})
    nlp.add_pipe("ner")
    sentences = news_sentences()
    docs = [
        Doc(
            nlp.vocab,
            list(sentence.words),
            tags=sentence.tags,
            heads=[word if head < 0 else head for word, head in enumerate(sentence.heads)],
            deps=["ROOT" if dep == "root" else dep for dep in sentence.deps],
        )
        for sentence in sentences
    ]
    docs += [Doc.from_docs(docs), Doc.from_docs(docs[::-1])]
    examples = [Example(Doc(nlp.vocab, [word.text for word in doc]), doc) for doc in docs]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(25):
        nlp.update(examples, sgd=optimizer, exclude=["ner"])
    rules = nlp.add_pipe("attribute_ruler")
    for sentence in sentences:
        for word, lemma, pos in zip(sentence.words, sentence.lemmas, sentence.pos, strict=True):
            rules.add([[{"ORTH": word}]], {"LEMMA": lemma, "POS": pos})
    nlp.to_disk(folder)
    return str(folder)
