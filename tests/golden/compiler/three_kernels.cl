/* Their names are not in alphabetical order. A pass has 4, 1 and 2 FMAs. */
#define SUM_OF_SQUARES(name, type)                                    \
    kernel void name(global const type *a, global type *c, int K) {   \
        type acc = 0;                                                 \
        for (int k = 0; k < K; ++k) acc = fma(a[k], a[k], acc);       \
        c[get_global_id(0)] = acc;                                    \
    }
SUM_OF_SQUARES(wide, float4)
SUM_OF_SQUARES(gemm, float)
SUM_OF_SQUARES(pair, float2)
