"""Zip archives from outside, whose size when unpacked is checked before anything is."""

import zipfile
from pathlib import Path

from lakehouse.errors import InputError


def open_archive(path: Path, largest_unpacked: int) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: the file is damaged or cut short. Copy it again.") from error
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > largest_unpacked:
        archive.close()
        raise InputError(
            f"{path}: unpacks to {unpacked / 2**30:.1f} GiB, above the limit of "
            f"{largest_unpacked / 2**30:g} GiB. Export it in parts."
        )
    return archive
