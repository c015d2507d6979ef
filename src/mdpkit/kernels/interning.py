"""Numbers texts in the order in which they first appear, through a hash table."""

from mdpkit.kernels.primitives import prefetch
from mdpkit.kernels.table import Array

SHORT = 7  # bytes: the key of a text no longer than this is the text itself
LONG = 2**61  # set in the key of a longer text, and in no other
AHEAD = 32  # texts whose slots are fetched in advance, since the table outgrows the cache


def text_keys(starts: Array, text: Array, keys: Array) -> None:
    """A key for each text, never 0."""
    for item in range(len(starts) - 1):
        key = 1
        for at in range(starts[item], starts[item + 1]):
            key = (key * 257 + text[at]) & (LONG - 1)
        keys[item] = key if starts[item + 1] - starts[item] <= SHORT else key | LONG


def intern(
    starts: Array, text: Array, keys: Array, codes: Array, slots: Array, known_starts: Array, known: Array, count: int
) -> int:
    """Give each text its code, adding new ones to the `count` known so far. Returns the new count.

    `slots` holds pairs of a key and a code. Its length is a power of two, and it has room to spare.
    """
    for item in range(len(codes)):
        prefetch(slots, home(keys[min(item + AHEAD, len(codes) - 1)], slots))
        if keys[item] >= LONG:  # each of these reads needs the one before it, so each is fetched a little later
            prefetch(known_starts, slots[home(keys[min(item + AHEAD // 2, len(codes) - 1)], slots) + 1])
            prefetch(known, known_starts[slots[home(keys[min(item + AHEAD // 4, len(codes) - 1)], slots) + 1]])
        key, first, length = keys[item], starts[item], starts[item + 1] - starts[item]
        slot = home(key, slots)
        while slots[slot] and not (
            slots[slot] == key and (key < LONG or equal(text, first, length, known_starts, known, slots[slot + 1]))
        ):
            slot = (slot + 2) & (len(slots) - 1)
        if not slots[slot]:
            slots[slot], slots[slot + 1] = key, count
            for at in range(length):
                known[known_starts[count] + at] = text[first + at]
            known_starts[count + 1] = known_starts[count] + length
            count += 1
        codes[item] = slots[slot + 1]
    return count


def home(key: int, slots: Array) -> int:
    """The first slot to try."""
    return ((key ^ (key >> 31)) * 0x2545F4914F6CDD1D >> 32) & (len(slots) - 2)


def equal(text: Array, first: int, length: int, known_starts: Array, known: Array, code: int) -> bool:
    if known_starts[code + 1] - known_starts[code] != length:
        return False
    for at in range(length):
        if text[first + at] != known[known_starts[code] + at]:
            return False
    return True
