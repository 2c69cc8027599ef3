"""What a caller expects of the version that it reads or writes over."""

from dataclasses import dataclass

from fairslate.domain.errors import VersionMismatchError, quoted


@dataclass(frozen=True)
class Precondition:
    """Each is an HTTP header's text: `*`, or versions in quotes. A bare number is understood too."""

    if_match: str | None = None
    if_none_match: str | None = None

    def check(self, kind: str, name: str, version: int | None) -> None:
        """`version` is the current one, or None if the name does not exist."""
        if self.if_match is not None and not _names(self.if_match, version):
            fault = f"If-Match is {self.if_match[:80]}"
        elif self.if_none_match is not None and _names(self.if_none_match, version):
            fault = f"If-None-Match is {self.if_none_match[:80]}"
        else:
            return
        if version is None:
            raise VersionMismatchError(f"{fault}, but there is no {kind} named {quoted(name)}")
        raise VersionMismatchError(f'{fault}, but {kind} {quoted(name)} is at version "{version}"', version=version)

    def is_known(self, kind: str, name: str, version: int) -> bool:
        """For a read: whether the caller has this version already."""
        Precondition(self.if_match).check(kind, name, version)
        return _names(self.if_none_match or "", version)


ALWAYS = Precondition()


def _names(header: str, version: int | None) -> bool:
    # A proxy that compresses the answer marks its tag as weak.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return version is not None and not tags.isdisjoint(("*", str(version)))
