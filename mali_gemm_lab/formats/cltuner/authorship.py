"""Tell the rows of a tuner file that the lab wrote from those of kernels that ACL really ran.

ACL keeps every row that it loads, in any order, and saves them all again. So the lab lists its own
ids, as digests, in rows that match no kernel.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator

_PREFIX = "mali_gemm_lab_wrote_"
_DIGESTS_PER_ROW = 200
_DIGITS = 8


def digest(kernel_id: str) -> str:
    return hashlib.sha256(kernel_id.lower().encode()).hexdigest()[:_DIGITS]


def is_listing(kernel_id: str) -> bool:
    return kernel_id.lower().startswith(_PREFIX)


def listed_digests(listing: str) -> list[str]:
    return re.findall(f"_([0-9a-f]{{{_DIGITS}}})", listing.lower())


def listings(kernel_ids: Iterable[str], device: str) -> Iterator[str]:
    """The ids of the rows that list these. `device` is how every id ends, as in `g610_MP4`."""
    digests = sorted(map(digest, kernel_ids))
    for start in range(0, len(digests), _DIGESTS_PER_ROW):
        yield f"{_PREFIX}{'_'.join(digests[start : start + _DIGESTS_PER_ROW])}_{device}"
