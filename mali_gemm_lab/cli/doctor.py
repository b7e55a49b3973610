"""List the devices, what each can do, and why one is missing."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(arguments: Namespace) -> int:
    from mali_gemm_lab import heuristics
    from mali_gemm_lab.runtime.discovery import device, listed_devices

    for item in listed_devices():
        info = item.info
        print(f"{info.name}\n  platform  {info.platform}\n  driver    {info.driver}")
        print(f"  runs      {item.fault or 'yes'}")
        print(f"  target    {heuristics.device_target(info) or 'none: not a Mali'}")
        for name, present in (
            ("f16", info.has_f16),
            ("image", info.has_image_from_buffer),
            ("dot8", info.dot8_extension),
            ("mmul", info.has_mmul),
        ):
            print(f"  {name:9} {'yes' if present else 'no: the lab stands in'}")
    print(f"Default: {device().name}")
    return 0
