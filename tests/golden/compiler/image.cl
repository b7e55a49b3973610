/* A pass reads one float and one texel, for four FMAs. */
kernel void gemm(global const float *a, read_only image2d_t b, global float4 *c, int K) {
    const int x = get_global_id(0);
    float4 acc = 0;
    for (int k = 0; k < K; ++k) acc = fma(a[k], read_imagef(b, (int2)(x, k)), acc);
    c[x] = acc;
}
