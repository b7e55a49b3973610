kernel void gemm(global const float *a, global const float *b, global float *c) {
    const int x = get_global_id(0);
    c[x] = fma(a[x], b[x], c[x]);
}
