"""Text that a spreadsheet would run as a formula. An apostrophe before it stops that; quotes alone do not."""

import re

FORMULA = r"^\s*[=+@-]|^[\t\r]"
SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def as_plain_text(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) and not re.fullmatch(SIGNED_NUMBER, cell) else cell
