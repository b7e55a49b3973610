"""Start the agent on a remote machine, after copying it there if that lacks today's."""

import re
from typing import NamedTuple

from mali_gemm_lab.backends.remote.agent_build import agent_version, built_agent
from mali_gemm_lab.backends.remote.link import Link
from mali_gemm_lab.backends.remote.transport import Transport
from mali_gemm_lab.backends.remote.untrusted import plain_line
from mali_gemm_lab.core.errors import NoDevice

_LOCATE = (
    "d=${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/mali-gemm-lab; "
    "if [ -e /system/bin/linker ] || [ -e /system/bin/linker64 ]; "
    "then d=/data/local/tmp/mali-gemm-lab; s=android-$(getprop ro.product.cpu.abi); "
    # Small images lack getconf, and may run 32-bit programs on a 64-bit kernel.
    "else b=64; [ -e /lib/ld-linux-armhf.so.3 ] && [ ! -e /lib/ld-linux-aarch64.so.1 ] && b=32; "
    "s=linux-$(uname -m)-$(getconf LONG_BIT 2>/dev/null || echo $b); fi; "
    'a="$d/agent-VERSION-$s"; '
)
_START = (
    'echo; echo mali-gemm-lab system $s; echo mali-gemm-lab sysfs "$MALI_GEMM_LAB_SYSFS"; '
    "echo mali-gemm-lab model $(for p in product.manufacturer product.model soc.model; "
    "do getprop ro.$p; done 2>/dev/null); "
    '[ -x "$a" ] && exec "$a"'
)
# A cable that is pulled leaves a short file, which must never get the agent's name.
_COPY = (
    'mkdir -p "$d" && cat > "$d/part$$" && [ $(wc -c < "$d/part$$") -eq SIZE ] && '
    'chmod 700 "$d/part$$" && mv -f "$d/part$$" "$a"; r=$?; rm -f "$d/part$$"; '
    'for f in "$d"/agent-*-"$s"; do [ "$f" = "$a" ] || rm -f "$f"; done; [ $r = 0 ] || exit 73'
)
_CANNOT_WRITE = 73


class Machine(NamedTuple):
    system: str
    model: str  # a phone's maker, model and chip; empty for any other machine
    sysfs: str  # another folder to take for /sys, if its environment names one


def start_agent(transport: Transport) -> tuple[Link, Machine]:
    locate, name = _LOCATE.replace("VERSION", agent_version()), transport.address.machine
    for may_copy in (True, False):
        link = Link(transport.command(locate + _START), transport.failure)
        said, started = link.greeting()
        machine = Machine(*(said.get(field, "") for field in Machine._fields))
        if started:
            return link, machine
        errors = link.close()
        if not re.fullmatch(r"[\w-]{1,60}", machine.system, re.ASCII):
            raise transport.failure(errors)
        if may_copy:
            agent = built_agent(machine.system).read_bytes()
            status, _, errors = transport.run(
                locate + _COPY.replace("SIZE", str(len(agent))), agent
            )
            if status == _CANNOT_WRITE:
                raise NoDevice(
                    f"the lab's agent cannot be copied to {name} ({plain_line(errors[-200:])}): "
                    "free some space there, or set XDG_CACHE_HOME on it to a folder of yours"
                )
            if status:
                raise transport.failure(b"the agent could not be copied: " + errors)
    raise NoDevice(
        f"the lab's agent does not start on {name} ({plain_line(errors[-300:], 300)}). If programs "
        "may not run from the folder named there, set XDG_CACHE_HOME on that machine to another"
    )
