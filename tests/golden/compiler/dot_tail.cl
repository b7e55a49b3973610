/* A pass of the main loop has one dot product. The tail, by bytes, has more multiplies. */
kernel void gemm(global const uchar *a, global const uchar *b, global uint *c, int K, int pitch) {
    const int x = get_global_id(0);
    uint acc = 0;
    int k = 0;
    for (; k + 4 <= K; k += 4) acc += dot(vload4(0, a + k), vload4(0, b + x * pitch + k));
    for (; k < K; ++k) acc += a[k] * b[k * pitch + x * K];
    c[x] = acc;
}
