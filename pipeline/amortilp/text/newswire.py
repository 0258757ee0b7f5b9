"""The shorthand of English news wires, which text for training seldom has."""

ABBREVIATIONS = {
    "bln": "billion",
    "bn": "billion",
    "cts": "cents",
    "dlr": "dollar",
    "dlrs": "dollars",
    "govt": "government",
    "mln": "million",
    "mths": "months",
    "pct": "percent",
    "qtr": "quarter",
    "revs": "revenues",
    "shr": "share",
    "shrs": "shares",
    "stg": "pounds",
    "yr": "year",
    "yrs": "years",
}

_LEGAL_FORMS = "AB AG Bhd BV Co Corp Cos GmbH Inc LLC LP Ltd NV Plc Pty SA SpA"
_SPELLINGS = frozenset([*_LEGAL_FORMS.split(), *_LEGAL_FORMS.upper().split()])


def is_legal_form(word: str) -> bool:
    """Whether this word, such as `Inc` or `S.A.`, ends the name of a company."""
    return word.replace(".", "") in _SPELLINGS
