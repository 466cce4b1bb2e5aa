// glibc's calls for tuning the heap and asking about it, answered for Puddle's.
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "core/core.h"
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

EXPORT struct mallinfo2 mallinfo2(void) {
    HeapTotals heap = totals();
    return (struct mallinfo2){.arena = heap.mapped,
                              .uordblks = heap.in_use,
                              .fordblks = heap.mapped - heap.in_use,
                              .keepcost = heap.kept};
}

EXPORT struct mallinfo mallinfo(void) {
    HeapTotals heap = totals();
    return (struct mallinfo){.arena = (int)heap.mapped,
                             .uordblks = (int)heap.in_use,
                             .fordblks = (int)(heap.mapped - heap.in_use),
                             .keepcost = (int)heap.kept};
}

EXPORT int malloc_trim(size_t padding) {
    (void)padding;
    return core_trim();
}

// Its parameters all tune parts of glibc's allocator that Puddle does not have.
EXPORT int mallopt(int parameter, int value) {
    (void)parameter, (void)value;
    return 1;
}

EXPORT void malloc_stats(void) {
    HeapTotals heap = totals();
    fprintf(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
            heap.mapped, heap.in_use);
}

EXPORT int malloc_info(int options, FILE *stream) {
    if (options != 0) {
        return EINVAL;
    }
    HeapTotals heap = totals();
    fprintf(stream,
            "<malloc version=\"1\">\n<total type=\"used\" count=\"%zu\" size=\"%zu\"/>\n"
            "<total type=\"rest\" count=\"1\" size=\"%zu\"/>\n"
            "<system type=\"current\" size=\"%zu\"/>\n<aspace type=\"total\" size=\"%zu\"/>\n"
            "</malloc>\n",
            heap.blocks, heap.in_use, heap.mapped - heap.in_use, heap.mapped, heap.mapped);
    return 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

EXPORT_ALIAS(__libc_mallinfo, mallinfo);
EXPORT_ALIAS(__libc_mallopt, mallopt);
