import os
import pickle
import sys

import pytest

from amortilp.errors import InputError
from amortilp.tasks.user_code import UserCode


@pytest.fixture(autouse=True)
def _as_a_user_runs_python(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.delitem(sys.modules, "mine", raising=False)  # Another test may have imported one.


def save(path, text):
    """With one date for every version, so that cached bytecode would pass for current."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("source", ["{}/mine.py", "mine"])
def test_each_object_runs_the_source_its_helpers_and_their_files_anew(tmp_path, source):
    if source == "mine":
        sys.path.insert(0, str(tmp_path))
    for n in (1, 2):
        save(tmp_path / "weights", f"{n}")
        save(tmp_path / "early.py", f"N = {n}, open({str(tmp_path / 'weights')!r}).read()")
        save(tmp_path / "late" / "__init__.py", f"N = {n}")
        body = f"import early\ndef score():\n    import late\n    return {n}, *early.N, late.N"
        save(tmp_path / "mine.py", body)
        code = UserCode(f"{source.format(tmp_path)}:score")
        assert code.load()() == (n, n, str(n), n)
        assert pickle.loads(pickle.dumps(code)).load() is code.load()


def test_helpers_of_one_name_in_two_folders_are_told_apart(tmp_path):
    for name in "aba":
        save(tmp_path / name / "helper.py", f"NAME = {name!r}")
        save(tmp_path / name / "mine.py", "import helper\nscore = lambda: helper.NAME")
        assert UserCode(f"{tmp_path / name}/mine.py:score").load()() == name


def test_the_fingerprint_follows_what_is_declared(tmp_path):
    def fingerprint():
        return UserCode(f"{tmp_path}/mine.py:score").fingerprint()

    save(tmp_path / "mine.py", "score = lambda: 0")
    assert fingerprint() == b"score = lambda: 0"
    declaring = "from tag import TAG\nscore = lambda: 0\nscore.files, score.version = ['net'], TAG"
    save(tmp_path / "mine.py", declaring)
    save(tmp_path / "tag.py", "TAG = 1")
    with pytest.raises(InputError, match="net, which does not exist"):
        fingerprint()
    save(tmp_path / "net" / "_weights", "1")
    seen = [fingerprint()]
    (tmp_path / "net" / "_weights").touch()
    assert fingerprint() == seen[0]
    for name, text in (("net/_weights", "2"), ("tag.py", "TAG = 2")):
        save(tmp_path / name, text)
        seen.append(fingerprint())
    assert len(set(seen)) == 3
