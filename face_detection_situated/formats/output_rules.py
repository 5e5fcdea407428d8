"""The one rule for what a command may replace.

It never replaces an input or a read-only file. It replaces a picture, or a side file that the user
did not name, only if that is the same command's earlier output. Such files carry a signature.
"""

from collections.abc import Iterable
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import refuse_unwritable
from face_detection_situated.formats.file_kinds import BAG_METADATA, STORAGE_SUFFIXES, ends_in

SIGNATURE_REACH = 16384  # bytes from a file's start or end


def signature(author: str) -> str:
    """Return the words by which a command, such as "fds detect", knows its own output."""
    return f"Made by {author} of face_detection_situated."


def signed(data: bytes, suffix: str, author: str) -> bytes:
    """Return a picture with a signature after its end, where viewers ignore it.

    An editor drops it, so a picture that the user has worked on is the user's.
    """
    comment = "\n<!-- {} -->\n" if suffix == ".svg" else "\n% {}\n"
    return data + comment.format(signature(author)).encode() if author else data


def holds(path: Path, text: str) -> bool:
    """Return whether a file has this text near its start or its end."""
    with path.open("rb") as file:
        start = file.read(SIGNATURE_REACH)
        file.seek(max(path.stat().st_size - SIGNATURE_REACH, 0))
        return text.encode() in start or text.encode() in file.read()


def _parts(source: Path) -> list[Path]:
    """Return the files of an input: a folder's, and all of a bag's if it is one file of it."""
    if source.is_dir():
        return list(source.iterdir())
    metadata = source.parent / BAG_METADATA
    if ends_in(source, STORAGE_SUFFIXES) and metadata.is_file():
        return [metadata, *(f for f in source.parent.iterdir() if ends_in(f, STORAGE_SUFFIXES))]
    return [source]


def _identity(path: Path) -> object:
    """Return what two names of one file have in common, whatever their letter case or links."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def check_outputs(
    author: str, inputs: Iterable[Path], named: Iterable[Path] = (), own: Iterable[Path] = ()
) -> None:
    """Refuse, before any work is done, an output that would destroy something.

    Args:
        author: The command.
        inputs: The files and folders that it reads.
        named: Outputs that the user named, other than pictures.
        own: Pictures and side files, which `author` must have signed if they exist.
    """
    taken = {_identity(part): source for source in inputs for part in (source, *_parts(source))}
    own = list(own)
    for output in (*named, *own):
        if clash := taken.get(_identity(output)):
            raise InputError(f"writing {output} would overwrite {clash}; choose another name")
        taken[_identity(output)] = output
        refuse_unwritable(output)
    for output in own:
        if output.exists() and output.stat().st_size and not holds(output, signature(author)):
            raise InputError(
                f"writing {output} would overwrite a file that `{author}` did not make; "
                "choose another name, or move that file away"
            )
