#include "os/client_request.h"

#if defined(__aarch64__)

#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "os/pages.h"

// A request has room to load only 32 bits of an address, so it calls a veneer whose others are 0.
#define VENEER_ALIGNMENT (64 * KIB)

// Four rotations of x12 that add up to none, and an OR of x10 with itself.
const uint8_t CLIENT_REQUEST[] = {0x8C, 0x0D, 0xCC, 0x93, 0x8C, 0x35, 0xCC, 0x93, 0x8C, 0xCD,
                                  0xCC, 0x93, 0x8C, 0xF5, 0xCC, 0x93, 0x4A, 0x01, 0x0A, 0xAA};

typedef struct {
    uint32_t code[4];
    void (*entry)(void);
} Veneer;

static Veneer *veneer;

// The entry reads these.
INTERNAL ClientRequestHandler *client_request_handler;
INTERNAL bool client_request_has_sve;

INTERNAL void client_request_entry(void);

static_assert(offsetof(Registers, pc) == 256, "the entry stores it there");

#define ALL_VECTORS                                                                                \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

// Moves them to or from the stack. With SVE, the 16 predicates take the place of two more vectors.
#define VECTORS(move)                                                                              \
    "adrp x0, client_request_has_sve\n"                                                            \
    "ldrb w0, [x0, :lo12:client_request_has_sve]\n"                                                \
    "cbnz w0, 1f\n"                                                                                \
    "sub sp, x29, 272 + 512\n"                                                                     \
    ".irp n," ALL_VECTORS move " q\\n, [sp, 16 * \\n]\n"                                           \
    ".endr\n"                                                                                      \
    "b 2f\n"                                                                                       \
    "1: sub x0, x29, 272\n"                                                                        \
    "addvl x0, x0, -32\n"                                                                          \
    "addvl sp, x0, -2\n"                                                                           \
    ".irp n," ALL_VECTORS move " z\\n, [x0, \\n, mul vl]\n"                                        \
    ".if \\n < 16\n" move " p\\n, [sp, \\n, mul vl]\n"                                             \
    ".endif\n"                                                                                     \
    ".endr\n"                                                                                      \
    "2:\n"

// On the stack lie x16 from the veneer, and x30 from the request. Below them go a frame record, the
// flags, a Registers and the vectors. All are wiped afterwards, since a stale copy of a pointer
// would hide a leak.
ASSEMBLY_FUNCTION(client_request_entry,
                  ".arch_extension sve\n"
                  ".cfi_startproc\n"
                  ".cfi_def_cfa_offset 32\n"
                  "hint 34\n" // bti c
                  "ldr x16, [sp]\n"
                  "stp x29, x30, [sp]\n"
                  "mov x29, sp\n"
                  ".cfi_def_cfa_register 29\n"
                  ".cfi_offset 29, -32\n"
                  ".cfi_offset 30, -24\n"
                  "sub sp, sp, 272\n"
                  ".irp n," ALL_VECTORS ".if \\n < 29\n"
                  "str x\\n, [sp, 8 * \\n]\n"
                  ".endif\n"
                  ".endr\n"
                  "ldr x0, [x29]\n"
                  "ldr x1, [x29, 16]\n"
                  "stp x0, x1, [sp, 232]\n"
                  "add x0, x29, 32\n"
                  "stp x0, x30, [sp, 248]\n"
                  "mrs x0, nzcv\n"
                  "str x0, [sp, 264]\n" VECTORS("str") //
                  "sub x0, x29, 272\n"
                  "adrp x1, client_request_handler\n"
                  "ldr x1, [x1, :lo12:client_request_handler]\n"
                  "blr x1\n" VECTORS("ldr") //
                  "sub x0, x29, 272\n"
                  "3: stp xzr, xzr, [sp], 16\n"
                  "cmp sp, x0\n"
                  "b.lo 3b\n"
                  "ldr x0, [sp, 264]\n"
                  "msr nzcv, x0\n"
                  ".irp n," ALL_VECTORS ".if \\n < 19\n"
                  "ldr x\\n, [sp, 8 * \\n]\n"
                  ".endif\n"
                  "str xzr, [sp, 8 * \\n]\n"
                  ".endr\n"
                  "mov sp, x29\n"
                  "ldp x29, x30, [sp], 16\n"
                  ".cfi_def_cfa 31, 16\n"
                  ".cfi_restore 29\n"
                  ".cfi_restore 30\n"
                  "ret\n"
                  ".cfi_endproc\n");

bool client_requests_start(ClientRequestHandler *handler) {
    client_request_handler = handler;
    client_request_has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
    veneer = pages_map_aligned(page_size(), VENEER_ALIGNMENT, 0);
    if (veneer == NULL) {
        return false;
    }
    *veneer = (Veneer){{0xF81F0FF0,  // str x16, [sp, -16]!
                        0x58000070,  // ldr x16, entry
                        0xD61F0200}, // br x16
                       client_request_entry};
    __builtin___clear_cache((char *)veneer, (char *)(veneer + 1));
    return pages_protect(veneer, page_size(), PROT_READ | PROT_EXEC);
}

static uint32_t veneer_bits(unsigned shift) {
    return (uint32_t)((uintptr_t)veneer >> shift & UINT16_MAX) << 5;
}

void client_request_rewrite(uint8_t *code) {
    const uint32_t call[] = {0xF81F0FFE,                   // str x30, [sp, -16]!
                             0xD2C0001E | veneer_bits(32), // movz x30, ..., lsl 32
                             0xF2A0001E | veneer_bits(16), // movk x30, ..., lsl 16
                             0xD63F03C0,                   // blr x30
                             0xF84107FE};                  // ldr x30, [sp], 16
    memcpy(code, call, sizeof call);
    __builtin___clear_cache((char *)code, (char *)code + sizeof call);
}

// A signal's context has the same registers in the same order, and a walk reads nothing else of it.
uintptr_t client_request_as_signal(const Registers *registers) {
    return (uintptr_t)registers - offsetof(ucontext_t, uc_mcontext.regs) - sizeof(siginfo_t);
}

#endif
