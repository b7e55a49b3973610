/* PREFETCH(address) asks a CPU to bring a line into its cache. Elsewhere it does nothing. */
#define LINE_BYTES 64
#define PAGE_BYTES 4096

#if defined(__has_builtin) && POINTER_LOADS
#if __has_builtin(__builtin_prefetch)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#endif
#endif
#ifndef PREFETCH
#define PREFETCH(address)
#endif
