"""Get a device to oneself: installed if need be, and once it is free."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.backends.opencl.pocl.setup import with_automatic_setup
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.measuring.machine.device_turns import turn_on
from mali_gemm_lab.sweeps.local.runner import LocalRunner, local_runner


@contextmanager
def reserved_runner(
    device: DeviceChoice, stop: Stop, tell: Callable[[str], object]
) -> Iterator[LocalRunner]:
    """Neither installing nor waiting counts towards the deadline of `stop`."""

    def announce(message: str) -> None:
        delays.enter_context(stop.paused())
        tell(message)

    with ExitStack() as held:
        with ExitStack() as delays:
            runner = with_automatic_setup(lambda: local_runner(device, stop), announce)
            waiting = (
                f"Another sweep is using {runner.info.name}. This one is waiting for its turn, so "
                "that neither spoils the other's times."
            )
            held.enter_context(turn_on(runner.info, lambda: announce(waiting), stop.check))
        yield held.enter_context(runner.reserved(stop, tell))
