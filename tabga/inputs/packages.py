"""A whole xlsx or xlsm file, for its formulas and its Solver model. Other formats give only their values."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from tabga.errors import TabgaError
from tabga.inputs.source import refuse_large
from tabga.inputs.xlsx import WORKBOOK_PART, Xlsx

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xltx", ".xltm", ".xls", ".xlsb", ".ods")
COMPOUND_FILE = bytes.fromhex("d0cf11e0")
"""How an xls file begins, and so does an encrypted workbook of any format."""
ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
SAVE_AS = "In Excel, use File > Save As, and choose Excel Workbook (.xlsx), or .xlsm if it has macros."


def read_package(path: Path) -> tuple[bytes, Xlsx]:
    try:
        refuse_large(path.name, size=path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise TabgaError(f"Cannot read {path}: {error.strerror}. Check the workbook's name.") from None
    return content, unpacked(content, path.name)


def unpacked(content: bytes, label: str) -> Xlsx:
    """The content tells the format, since programs save one under another's extension."""
    if content.startswith(COMPOUND_FILE) and ENCRYPTED_STREAM in content:
        raise TabgaError(
            f"{label} is encrypted. In Excel, save a copy without the password "
            "(File > Info > Protect Workbook > Encrypt with Password)."
        )
    if content.startswith(COMPOUND_FILE):
        raise TabgaError(f"{label} is in the old xls format, whose formulas tabga cannot read. {SAVE_AS}")
    with undamaged(label):
        archive = ZipFile(io.BytesIO(content))
        refuse_large(f"{label}, unpacked,", size=sum(part.file_size for part in archive.infolist()))
        if WORKBOOK_PART not in (parts := archive.namelist()):
            kind = "an xlsb" if "xl/workbook.bin" in parts else "an ods" if "content.xml" in parts else "no xlsx"
            raise TabgaError(f"{label} is {kind} file, so tabga cannot read its formulas. {SAVE_AS}")
        if part := archive.testzip():
            raise BadZipFile(f"{part} is corrupt")
        return Xlsx(archive)


@contextmanager
def undamaged(label: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, ZlibError, LookupError, ParseError) as error:
        raise TabgaError(f"{label} is not a readable workbook ({error}). It may be damaged. {SAVE_AS}") from None
