"""Small made-up sentences and training files for the two text tasks."""

import json
from itertools import product

from amortilp.cache.shared import open_cache
from amortilp.engine.batch import OPTIMAL
from amortilp.engine.engine import Engine
from amortilp.engine.options import Options
from amortilp.tasks.instances import Instances
from amortilp.tasks.loading import Models
from amortilp.text.sentence import Sentence

PEOPLE = ["Ada/Quill", "Bo", "Cy/Marsh", "Dee"]
PLACES = ["Elmton", "Port/Fen", "Garth"]

OSWALD = "Oswald/NNP/nsubj/1 killed|kill/VBD/ROOT/-1 Kennedy/NNP/dobj/1 ././punct/1"


def parsed(text, column="tags"):
    """A sentence from words written `form|lemma/tag/label/head`. The lemma may be left out."""
    forms, tags, deps, heads = zip(*(word.split("/") for word in text.split()), strict=True)
    return Sentence.from_words(
        [form.partition("|")[0] for form in forms],
        lemmas=[form.rpartition("|")[2] for form in forms],
        heads=[int(head) for head in heads],
        deps=list(deps),
        **{column: list(tags)},
    )


def new_engine(scheme="auto"):
    return Engine(Options(scheme=scheme, solver="highs"), open_cache("memory"))


def load_task(name, model=None, scorer=None):
    return Models([name], [model] if model else [], scorer).load()


def posed(task, sentences, *given):
    return Instances(task, sentences, task.pose(sentences, *given))


def annotate(task, sentences, *given):
    instances = posed(task, sentences, *given)
    with new_engine() as engine:
        answers = engine.answer(instances.batch)
    assert (answers.status == OPTIMAL).all()
    return instances.decode(answers)


def roles_in(row):
    return {
        frame["text"]: {argument["role"]: argument["text"] for argument in frame["arguments"]}
        for frame in row["frames"]
    }


def relations_in(row):
    return [(link["head_text"], link["type"], link["tail_text"]) for link in row["relations"]]


def corp_sentence(number, rows, *relations):
    lines = [
        f"{number}\t{kind}\t{row}\tO\t{tag}\t{word}\tO\tO\tO"
        for row, (kind, tag, word) in enumerate(rows)
    ]
    return "\n".join([*lines, "", *relations, "", ""])


def corp_text():
    def name(kind, words):
        return kind, "/".join("NNP" for _ in words.split("/")), words

    stop, sentences = ("O", ".", "."), []
    for who, where in product(PEOPLE, PLACES):
        person, place = name("Peop", who), name("Loc", where)
        sentences += [
            ([person, ("O", "VBZ", "inhabits"), place, stop], "0\t2\tLive_In"),
            ([place, ("O", "VBZ", "houses"), person, stop], "2\t0\tLive_In"),
            ([person, ("O", "VBZ", "dislikes"), place, stop],),
        ]
    return "".join(corp_sentence(number, *item) for number, item in enumerate(sentences))


def propbank_text():
    """In `X broke Y` the subject is ARG0, and in `X got Y` it is ARG2."""
    lines = []
    verbs = {"broke": "ARG0", "got": "ARG2"}
    for who, verb, what in product(["Ada", "Bo", "Cy", "Dee"], verbs, ["cup", "pen", "jar"]):
        arguments = [
            {"start": 0, "end": 1, "role": verbs[verb]},
            {"start": 2, "end": 4, "role": "ARG1"},
        ]
        record = {
            "tokens": [who, verb, "the", what, "."],
            "tags": ["NNP", "VBD", "DT", "NN", "."],
            "heads": [1, -1, 3, 1, 1],
            "deps": ["nsubj", "ROOT", "det", "dobj", "punct"],
            "propositions": [{"predicate": 1, "arguments": arguments}],
        }
        lines.append(json.dumps(record) + "\n")
    return "".join(lines)
