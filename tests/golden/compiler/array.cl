/* An index that is known only at run time keeps the array in memory. */
kernel void gemm(global const float *a, global const int *b, global float *c, int K) {
    float acc[100];
    for (int i = 0; i < 100; ++i) acc[i] = a[i];
    for (int k = 0; k < K; ++k) acc[b[k]] = fma(a[k], a[k], acc[b[k]]);
    c[get_global_id(0)] = acc[K];
}
