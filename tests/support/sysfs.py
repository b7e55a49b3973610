"""Fake sysfs trees."""


def write(root, folder, **files):
    path = root / folder
    path.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (path / name).write_text(f"{value}\n")
    return path


def board(root, gpu="fb000000.gpu", zone="gpu-thermal"):
    """An idle, cool GPU, between a memory controller and an NPU that are hot and throttled."""
    for index, name in enumerate(("dmc", "10000000.npu", "soc:bus-gpu")):
        write(root, f"class/devfreq/{name}", cur_freq=111_000_000, governor="other")
        write(root, f"class/thermal/cooling_device{index}", type=f"devfreq-{name}", cur_state=2)
    write(root, "class/thermal/thermal_zone0", type="npu-thermal", temp=99_000)
    write(
        root,
        f"class/devfreq/{gpu}",
        cur_freq=300_000_000,
        max_freq=1_000_000_000,
        available_frequencies="1000000000 600000000 300000000",
        governor="simple_ondemand",
    )
    write(
        root,
        "class/thermal/thermal_zone5",
        type=zone,
        temp=45_500,
        trip_point_0_type="passive",
        trip_point_0_temp=75_000,
        trip_point_1_type="critical",
        trip_point_1_temp=115_000,
    )
    write(root, "class/thermal/cooling_device5", type=f"devfreq-{gpu}", cur_state=0)
    return root
