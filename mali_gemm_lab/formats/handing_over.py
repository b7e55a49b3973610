"""How to give ACL the files that the lab writes, for each program that can load them."""

import shlex


def mlgo_steps(name: str) -> str:
    quoted = shlex.quote(name)
    return f"""\
  ACL, C++         CLGEMMHeuristicsHandle handle; handle.reload_from_file("{name}");
                   CLScheduler::get().default_init(&tuner, &handle);  // before any configure()
  ACL graph        GraphConfig::mlgo_file, or --mlgo-file={quoted} for the examples
  Arm NN           the GpuAcc option MLGOTuningFilePath in CreationOptions::m_BackendOptions
  ExecuteNetwork   --MLGOTuningFilePath {quoted} --tuning-path acl_tuner.csv --tuning-level 1
                   (without --tuning-path, it ignores the MLGO file)
  TFLite delegate  its option gpu-mlgo-tuning-file does nothing in any Arm NN release known to us
Arm NN does not say whether the file took effect. To prove it on the board, run either of these:
  mali-gemm-lab verify --run MODEL --mlgo {quoted}
  mali-gemm-lab verify acl_tuner.csv --mlgo {quoted}    # with a tuner file that ACL made anew"""


def tuner_steps(name: str, mlgo: str | None) -> str:
    """Its ids hold block sizes, so the steps also load the MLGO file that it was made for."""
    quoted, other = shlex.quote(name), shlex.quote(mlgo or "")
    handle, graph, option, flag = [""] * 4
    if mlgo:
        handle, graph, flag = ", &handle", f" --mlgo-file={other}", f" --MLGOTuningFilePath {other}"
        option = f', beside MLGOTuningFilePath="{mlgo}"'
    return f"""\
  ACL, C++         tuner.load_from_file("{name}"); CLScheduler::get().default_init(&tuner{handle})
  ACL graph        --enable-tuner --tuner-file={quoted}{graph} for the examples
  Arm NN           the GpuAcc runtime options TuningFile="{name}" and TuningLevel=0{option}
  ExecuteNetwork   --tuning-path {quoted} --tuning-level 0{flag}
  TFLite delegate  gpu-tuning-file={name} and gpu-tuning-level=0, which some releases ignore"""
