/* A pass reads three words, for two dot products of four bytes. */
kernel void gemm(global const uint *a, global const uint *b, global uint2 *c, int K) {
    const int x = get_global_id(0);
    uint2 acc = 0;
    for (int k = 0; k < K; ++k) {
        const uchar4 column = as_uchar4(b[x * K + k]);
        acc.x += dot(as_uchar4(a[k]), column);
        acc.y += dot(as_uchar4(a[K + k]), column);
    }
    c[x] = acc;
}
