"""Files and folders on a disk or an object store, through `pyarrow.fs`."""

from __future__ import annotations

import errno
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa

from stmotif_spark.errors import UserError

if TYPE_CHECKING:
    from pyarrow import fs

_FSYNC_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EBADF)

# The query parameters of pyarrow's file systems that say where or how to connect. Any other may be a secret.
_HARMLESS_PARAMETERS = {
    *("endpoint_override", "scheme", "region", "allow_bucket_creation", "allow_bucket_deletion"),  # S3
    *("allow_delayed_open", "smart_defaults", "tls_ca_file_path", "tls_ca_dir_path", "tls_verify_certificates"),
    *("location", "project_id", "retry_limit_seconds"),  # GCS
    *("blob_storage_authority", "dfs_storage_authority", "enable_tls", "background_writes"),  # Azure
    *("credential_kind", "client_id"),
    *("user", "replication", "buffer_size", "default_block_size"),  # HDFS
    "use_mmap",  # local files
}
# In these schemes the name before "@" is a container, an account or a user. Elsewhere it may be a key or a token.
_SCHEMES_WITH_PUBLIC_NAME = ("abfs", "abfss", "wasb", "wasbs", "hdfs", "viewfs")
_CREDENTIALS = re.compile(
    r"""\b(?P<scheme>\w+)://(?P<credentials>
        [^\s/?\#]*                         # as the standard for URIs has them
        | [^\s/?\#:\[]*:[^\s@]*[^\s/?\#]*  # with a password whose "/", "?" or "#" is not escaped
    )@""",
    re.VERBOSE,
)
_HOST_AND_PORT = re.compile(r"(https?|hdfs|viewfs)://[^/?#:@]*:\d+/", re.IGNORECASE)
_QUERY = re.compile(r"(?P<start>://[^\s?]*)\?(?P<query>\S*)")


def is_uri(text: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", text) is not None


def redact(text: str) -> str:
    """The text without the secrets of any URI in it. Each URI still names the same server, container and path."""
    return _QUERY.sub(_without_secret_parameters, _CREDENTIALS.sub(_without_credentials, text))


def _without_credentials(found: re.Match[str]) -> str:
    if port := _HOST_AND_PORT.match(found[0]):  # the "@" is in the path, or belongs to a later URI
        return port[0] + _CREDENTIALS.sub(_without_credentials, found[0][port.end() :])
    scheme, name = found["scheme"], found["credentials"].partition(":")[0]
    is_public = scheme.lower() in _SCHEMES_WITH_PUBLIC_NAME or name == "anonymous"
    return f"{scheme}://{name}@" if name and is_public else f"{scheme}://"


def _without_secret_parameters(found: re.Match[str]) -> str:
    parameters = [parameter.partition("=") for parameter in re.split(r"[&;?#]", found["query"])]
    # With a secret, Azure's `client_id` is part of the credentials. Left alone it would ask for a managed identity.
    has_client_secret = any(name == "client_secret" for name, _, _ in parameters)
    kept = [
        f"{name}={re.sub(r'^(https?://)?.*(@|%40)', lambda login: login[1] or '', value)}"  # an endpoint's password
        for name, _, value in parameters
        if name in _HARMLESS_PARAMETERS and "=" not in value and not (name == "client_id" and has_client_secret)
    ]
    return f"{found['start']}?{'&'.join(kept)}" if kept else found["start"]


def _redact_address(address: str) -> str:
    """Like `redact`, for a text that is known to be one URI, so that a space does not end it."""
    return redact(address.replace(" ", "\0")).replace("\0", " ")


def absolute(text: str | Path, base: Path = Path()) -> str:
    """A URI as it is, or a path made absolute from `base`."""
    return str(text) if is_uri(str(text)) else str((base / Path(text).expanduser()).resolve())


@cache
def _connect(address: str) -> tuple[fs.FileSystem, str]:
    from pyarrow import fs

    if not is_uri(address):
        return fs.LocalFileSystem(), address
    try:
        system, path = fs.FileSystem.from_uri(address)
    except (pa.ArrowException, OSError) as error:
        cause = redact(str(error).replace(address, _redact_address(address)))
        raise UserError(f"{_redact_address(address)}: cannot open this address ({cause}).") from None
    return system, path.rstrip("/")


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path or URI, and a relative path below it. It prints without secrets."""

    address: str
    below: str = ""

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.address, f"{self.below}/{name}")

    def __repr__(self) -> str:
        if is_uri(self.address):
            start, mark, query = _redact_address(self.address).partition("?")
            return start.rstrip("/") + self.below + mark + query
        path = Path(self.address + self.below)
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    @property
    def system(self) -> fs.FileSystem:
        return _connect(self.address)[0]

    @property
    def path(self) -> str:
        return _connect(self.address)[1] + self.below

    @property
    def on_disk(self) -> bool:
        return bool(self.system.type_name == "local")

    def exists(self) -> bool:
        return bool(self.system.get_file_info(self.path).type.name != "NotFound")

    def is_file(self) -> bool:
        return bool(self.system.get_file_info(self.path).is_file)

    def entries(self) -> dict[str, fs.FileInfo]:
        """This folder's contents, by sorted name. A folder that is absent is empty; on HDFS, so is one that fails."""
        from pyarrow import fs

        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return {entry.base_name: entry for entry in sorted(found, key=lambda entry: entry.base_name)}

    def make_folder(self) -> None:
        # An object store has no folders, and the markers that stand in for them confuse other readers.
        if self.system.type_name not in ("s3", "gcs"):
            self.system.create_dir(self.path)

    def open(self) -> pa.NativeFile:
        return self.system.open_input_file(self.path)

    def create(self) -> pa.NativeFile:
        return self.system.open_output_stream(self.path, compression=None)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    def move(self, target: Location) -> None:
        self.system.move(self.path, target.path)

    def delete(self) -> None:
        """Delete this file, if it exists."""
        try:
            self.system.delete_file(self.path)
        except OSError:
            if self.exists():
                raise

    def flush(self) -> None:
        """Make this file, or this folder's list of files, survive a power cut, if its file system can."""
        if not self.on_disk:
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in _FSYNC_UNSUPPORTED:
                raise
        finally:
            os.close(descriptor)
