import pytest

from amortilp.files.redaction import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at s3://key:se/cr@et@bucket/a now", "at s3://***@bucket/a now"),
        ("sftp://token@host/a", "sftp://***@host/a"),
        ("'https://host/a?sig=secret&b=2' failed", "'https://host/a?***' failed"),
        ("zip://a::ftp://me:secret@host/a.zip", "zip://***@host/a.zip"),
        ("hf://datasets/name@main/a", "hf://datasets/name@main/a"),
        (
            "abfss://box@account.dfs.core.windows.net/a",
            "abfss://box@account.dfs.core.windows.net/a",
        ),
        ("oci://bucket@space/a", "oci://bucket@space/a"),
        ("abfs://me:secret@account/a", "abfs://***@account/a"),
        ("az://box@account/a?sv=1&sig=se/cret", "az://box@account/a?***"),
        ("s3://bucket/what?/day=1", "s3://bucket/what?/day=1"),
        ("/data/me@home/a?b=c", "/data/me@home/a?b=c"),
    ],
)
def test_credentials_are_left_out(text, shown):
    assert redact(text) == shown
