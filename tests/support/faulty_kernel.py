"""A user's kernel that crashes, hangs or errs, by its parameter FAULT."""

import mali_gemm_lab as lab
from tests.support.commands import alive, until

SOURCE = """
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row >= M || col >= N) return;
    T sum = 0;
    for (int p = 0; p < K; ++p) sum += a[row * K + p] * b[p * N + col];
#if FAULT == 1
    *(volatile global T *)(size_t)(8 * K) = sum;
#elif FAULT == 2
    if (M == 13) for (;;) ((volatile global T *)c)[0] += 1;
#elif FAULT == 3
#error "no good"
#elif FAULT == 4
    sum += 1;
#elif FAULT == 5
    c[M * N] = 0;
#endif
    c[row * N + col] = sum;
}
"""
HANGS = lab.Problem(13, 8, 8)


def until_spinning(processes):
    """Only the endless kernel uses this much of the CPU, once its program is built."""

    def used_s():
        return sum(process.cpu_times().user for process in processes if alive(process))

    start_s = used_s()
    until(lambda: used_s() > start_s + 0.3)
