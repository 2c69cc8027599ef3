import random

import numpy as np
import pytest

from fairslate.catalog.index.keys import DuplicateKeyError, Keys, encode_lines

AWKWARD = ["", '"', '""', 'a"', '"a', "a", "a\n", "a\\", "\0", "é", "007", 7, -7, 2**70, "x" * 5000]


def test_keys_come_back_as_they_were_given():
    keys = Keys.from_lines(encode_lines(AWKWARD))
    assert list(keys) == keys[:] == AWKWARD
    assert keys.find(AWKWARD).tolist() == list(range(len(AWKWARD)))


def test_a_number_and_its_text_are_one_key():
    keys = Keys.from_lines(encode_lines([7, "8"]))
    assert keys.find(["7", 8, np.int64(7), np.str_("8"), "07", "7 ", 78]).tolist() == [0, 1, 0, 1, -1, -1, -1]
    assert keys.hashes().tolist() == Keys.from_lines(encode_lines(["7", 8])).hashes().tolist()
    with pytest.raises(DuplicateKeyError) as raised:
        Keys.from_lines(encode_lines([1, 7, 2, "7"]))
    assert (raised.value.first_row, raised.value.second_row) == (1, 3)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 4, 1000])
def test_finding_agrees_with_a_dict(size):
    chance = random.Random(size)
    stored = chance.sample(range(3000), size)
    rows = {key: row for row, key in enumerate(stored)}
    assert Keys.from_lines(encode_lines(stored)).find(range(3000)).tolist() == [rows.get(n, -1) for n in range(3000)]
