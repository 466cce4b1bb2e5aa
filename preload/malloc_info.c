// glibc's calls for tuning the heap and asking about it, answered for Puddle's.
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "core/core.h"
#include "heap/large.h"
#include "interpose.h"
#include "process/life.h"
#include "scan/memory_breakdown.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#if !__GLIBC_PREREQ(2, 33)
struct mallinfo2 {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};
EXPORT struct mallinfo2 mallinfo2(void);
#endif

static HeapTotals totals(void) {
    return life_start() ? heap_totals() : (HeapTotals){0};
}

#define INFO_OF(heap, Number)                                                                      \
    {.arena = (Number)(heap).shared,                                                               \
     .ordblks = (Number)(heap).free.blocks,                                                        \
     .hblks = (Number)(heap).alone.blocks,                                                         \
     .hblkhd = (Number)(heap).alone.bytes,                                                         \
     .uordblks = (Number)(heap).in_use.bytes,                                                      \
     .fordblks = (Number)(heap).free.bytes,                                                        \
     .keepcost = (Number)(heap).kept}

EXPORT struct mallinfo2 mallinfo2(void) {
    HeapTotals heap = totals();
    return (struct mallinfo2)INFO_OF(heap, size_t);
}

EXPORT struct mallinfo mallinfo(void) {
    HeapTotals heap = totals();
    return (struct mallinfo)INFO_OF(heap, int);
}

EXPORT int malloc_trim(size_t padding) {
    (void)padding;
    return core_trim();
}

// Every parameter of mallopt tunes a part of glibc's allocator that Puddle does not have.
EXPORT int mallopt(int parameter, int value) {
    (void)parameter, (void)value;
    return 1;
}

// Scripts read these lines, so they are glibc's.
EXPORT void malloc_stats(void) {
    HeapTotals heap = totals();
    Amount most = large_most_mappings();
    fprintf(stderr,
            "Arena 0:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n"
            "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n"
            "max mmap regions = %10zu\nmax mmap bytes   = %10zu\n",
            heap.shared, heap.in_use.bytes, heap.shared + heap.alone.bytes,
            heap.in_use.bytes + heap.alone.bytes, most.blocks, most.bytes);
}

EXPORT int malloc_info(int options, FILE *stream) {
    if (options != 0) {
        return EINVAL;
    }
    HeapTotals heap = totals();
    fprintf(stream,
            "<malloc version=\"1\">\n<total type=\"used\" count=\"%zu\" size=\"%zu\"/>\n"
            "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
            "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n"
            "<total type=\"mmap\" count=\"%zu\" size=\"%zu\"/>\n"
            "<system type=\"current\" size=\"%zu\"/>\n<aspace type=\"total\" size=\"%zu\"/>\n"
            "</malloc>\n",
            heap.in_use.blocks, heap.in_use.bytes, heap.free.blocks, heap.free.bytes,
            heap.alone.blocks, heap.alone.bytes, heap.shared, heap.shared);
    return 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

EXPORT_ALIAS(__libc_mallinfo, mallinfo);
EXPORT_ALIAS(__libc_mallopt, mallopt);
