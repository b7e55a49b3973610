/* The inner loop has two loads and one FMA. The outer loop adds one of each. */
kernel void gemm(global const float *a, global const float *b, global float *c, int M, int K) {
    const int x = get_global_id(0);
    for (int m = 0; m < M; ++m) {
        float acc = 0;
        for (int k = 0; k < K; ++k) acc = fma(a[m * K + k], b[x * K + k], acc);
        c[x * M + m] = fma(acc, acc, c[x * M + m]);
    }
}
