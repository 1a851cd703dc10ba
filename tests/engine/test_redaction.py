"""Addresses lose their secrets, and nothing else. None of them is opened."""

import pytest

from stmotif_spark.storage import Location, redact

SERVER = "endpoint_override=host:9000&scheme=http&region=us-east-1"
AZURE = "account.dfs.core.windows.net/data"


@pytest.mark.parametrize(
    "address",
    [
        f"s3://bucket/data?{SERVER}",
        "s3://bucket/data?endpoint_override=http://host:9000",
        "s3://bucket/run@2024/data",
        "gs://anonymous@bucket/data?retry_limit_seconds=5",
        f"abfss://container@{AZURE}?credential_kind=cli",
        f"abfss://container@{AZURE}?client_id=identity",
        "wasbs://container@account.blob.core.windows.net/data",
        "hdfs://alice@namenode:8020/data",
        "hdfs://namenode:8020/run@2024?user=alice",
        "https://[::1]:8443/run@2024",
        "file:///data/run@2024",
        "/data/what?/run@2024",
    ],
)
def test_an_address_without_secrets_is_unchanged(address):
    assert redact(address) == address


@pytest.mark.parametrize(
    "secret",
    ["SECRET", "SEC/RET+a==", "//SECRET", "123/SECRET", "SEC@RET", "SEC?RET", "SEC#RET", "SEC%2FRET", "SEC:RET"],
)
def test_a_password_goes_even_if_it_is_not_escaped(secret):
    assert redact(f"s3://key:{secret}@bucket/run@2024?{SERVER}") == f"s3://bucket/run@2024?{SERVER}"
    assert redact(f"abfss://container:{secret}@{AZURE}") == f"abfss://container@{AZURE}"
    assert redact(f"abfss://:{secret}@{AZURE}") == f"abfss://{AZURE}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://SECRET@host/data", "https://host/data"),
        ("https://user:SECRET@host:8443/data?X-Amz-Signature=SECRET", "https://host:8443/data"),
        ("s3://bucket/data?secret_key=SECRET&region=r&SECRET", "s3://bucket/data?region=r"),
        ("s3://bucket/data?region=r;token=SECRET#SECRET", "s3://bucket/data?region=r"),
        ("s3://bucket?endpoint_override=user:SECRET@host", "s3://bucket?endpoint_override=host"),
        ("s3://bucket?endpoint_override=http://user:SECRET%40host", "s3://bucket?endpoint_override=http://host"),
        (f"abfss://container@{AZURE}?sv=2024&sp=r&sig=SECRET%3D", f"abfss://container@{AZURE}"),
        (f"abfs://container@{AZURE}?tenant_id=t&client_id=c&client_secret=SECRET", f"abfs://container@{AZURE}"),
        (
            "cannot read s3://k:SECRET@b/x?region=r: ask me@example.org",
            "cannot read s3://b/x?region=r: ask me@example.org",
        ),
        ("['hdfs://host:8020/x','s3://k:SECRET@b/y']", "['hdfs://host:8020/x','s3://b/y']"),
    ],
)
def test_only_secrets_are_removed(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


def test_a_path_below_an_address_comes_before_its_query():
    folder = Location(f"s3://key:SECRET@bucket/my results/?{SERVER}&token=SECRET")
    assert repr(folder / "configs" / "empty.parquet") == f"s3://bucket/my results/configs/empty.parquet?{SERVER}"
