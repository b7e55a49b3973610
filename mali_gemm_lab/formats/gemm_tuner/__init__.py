"""The input and output of ACL's `examples/gemm_tuner`."""
