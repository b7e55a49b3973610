import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.measuring.checking.check import Check, make_inputs

FLAT = ["brelu", "lu_brelu", "lu_brelu(a=100,b=50)", "brelu(a=0.01)"]


@pytest.mark.parametrize(
    ("dtype", "activation"),
    [
        *(("f32", text) for text in [*FLAT, "tanh", "tanh(a=1,b=1e6)", "linear", "linear(b=1)"]),
        *(("u8", text) for text in FLAT),
    ],
)
def test_no_constants_let_a_wrong_product_pass_the_check(dtype, activation):
    job = Job.measuring(lab.Problem(9, 9, 32, dtype=dtype, activation=activation))
    inputs = make_inputs(job)
    check = Check(job, inputs)

    def result(a):
        if job.requant:
            offsets = {"a_offset": job.a_offset, "b_offset": job.b_offset}
            return lab.ops.gemmlowp(a, inputs["b"], "lowp_native", requant=job.requant, **offsets)
        return lab.ops.gemm(a, inputs["b"], "native", activation=job.problem.activation)

    assert check.fault(result(inputs["a"])) == ""
    assert "differ" in check.fault(result(np.roll(inputs["a"], 1, axis=-1)))


def test_a_row_keeps_the_activation_that_was_asked_for():
    frame = lab.sweep(lab.Problem(4, 4, 4, activation="brelu(a=2)"), "native", samples=1)
    assert frame[["activation", "status"]].to_numpy().tolist() == [["brelu(a=2.0)", "ok"]]
