import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/guides/learning.md"


def test_the_example_prints_what_the_page_says(capsys):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M))
    exec(blocks["python"], {})
    assert capsys.readouterr().out == blocks["text"]
