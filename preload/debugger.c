// The one symbol that the gdb commands need.
#include "core/item_table.h"
#include "core/mapped_ranges.h"
#include "debugger/anchor.h"
#include "heap/hash.h"
#include "interpose.h"
#include "ledger/ledger.h"
#include "options/active.h"

extern INTERNAL const char library_start[] __asm__("__ehdr_start");

EXPORT const Anchor puddle_debugger_anchor = {.magic = ANCHOR_MAGIC,
                                              .library = library_start,
                                              .options = &active_options,
                                              .hash = &hash_view,
                                              .ledger = &ledger,
                                              .items = item_tables,
                                              .mappings = &mapped_table};
