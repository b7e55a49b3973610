/* An M0 x 4 tile of c = a * b, through aligned vector pointers: four steps of K a pass, then a
 * tail of single steps. Built for its figures only, so it guards no edge. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef T T4 __attribute__((ext_vector_type(4)));

kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    a += (int)get_global_id(1) * M0 * K;
    global const T4 *columns = (global const T4 *)b + (int)get_global_id(0) * K;
    T4 acc[M0];
#pragma unroll
    for (int i = 0; i < M0; ++i) acc[i] = 0;
    int k = 0;
    for (; k + 4 <= K; k += 4) {
        const T4 b0 = columns[k], b1 = columns[k + 1], b2 = columns[k + 2], b3 = columns[k + 3];
#pragma unroll
        for (int i = 0; i < M0; ++i) {
            const T4 row = *(global const T4 *)(a + i * K + k);
            acc[i] = fma(row.x, b0, fma(row.y, b1, fma(row.z, b2, fma(row.w, b3, acc[i]))));
        }
    }
    for (; k < K; ++k) {
#pragma unroll
        for (int i = 0; i < M0; ++i) acc[i] = fma(a[i * K + k], columns[k], acc[i]);
    }
#pragma unroll
    for (int i = 0; i < M0; ++i)
        *(global T4 *)(c + ((int)get_global_id(1) * M0 + i) * N + (int)get_global_id(0) * 4) = acc[i];
}
