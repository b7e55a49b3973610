"""Tell a full disk from a kernel's fault: compilers report one as a crash or a failed build."""

import errno
import shutil
import tempfile
from pathlib import Path

from mali_gemm_lab.core.errors import MachineFault

_BUILD_BYTES = 4 * 2**20
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_disk_space(folder: Path, needed_bytes: int = _BUILD_BYTES) -> None:
    """Raises MachineFault. A folder that is absent or read-only is not full."""
    try:
        # Only a real write meets a quota, or the end of the inodes.
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_BUILD_BYTES))
    except OSError as error:
        if error.errno not in _FULL:
            return
    else:
        if shutil.disk_usage(folder).free >= needed_bytes:
            return
    raise MachineFault(
        f"the disk that holds {folder} is full or over its quota: the lab needs "
        f"{needed_bytes >> 20} MiB there. Free some space and run the same command again; "
        "results that are already in the store are kept"
    )
