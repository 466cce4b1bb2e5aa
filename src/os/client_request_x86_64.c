#include "os/client_request.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <string.h>
#include <sys/param.h>

#define XSAVE_LEAF 0xD
#define SMALLEST_SAVE_AREA 576
// x87, SSE, AVX, AVX-512 and APX. AMX is large, and libc never touches it.
#define SAVED_COMPONENTS 0x800E7U

// Four rotations of rdi that add up to none, and an exchange of rbx with itself.
const uint8_t CLIENT_REQUEST[] = {0x48, 0xC1, 0xC7, 3,    0x48, 0xC1, 0xC7, 13,   0x48, 0xC1,
                                  0xC7, 61,   0x48, 0xC1, 0xC7, 51,   0x48, 0x87, 0xDB};

typedef struct __attribute__((packed)) {
    uint8_t skip_red_zone[5];
    uint8_t push_rdx;
    uint8_t load_rdx[2];
    void (*entry)(void);
    uint8_t call_rdx[2];
    uint8_t nop;
} Replacement;

static_assert(sizeof(Replacement) == CLIENT_REQUEST_SIZE && sizeof(Registers) == 144);

// The entry reads these.
INTERNAL ClientRequestHandler *client_request_handler;
INTERNAL uint32_t client_request_components; // 0 if the processor has only FXSAVE
INTERNAL size_t client_request_area_size = SMALLEST_SAVE_AREA;

INTERNAL void client_request_entry(void);

#define VECTORS(fxsave_form, xsave_form)                                                           \
    "mov client_request_components(%rip), %eax\n"                                                  \
    "xor %edx, %edx\n"                                                                             \
    "test %eax, %eax\n"                                                                            \
    "jz 1f\n" xsave_form " (%rsp)\n"                                                               \
    "jmp 2f\n"                                                                                     \
    "1: " fxsave_form " (%rsp)\n"                                                                  \
    "2:\n"

#define ZERO_SAVE_AREA                                                                             \
    "mov %rsp, %rdi\n"                                                                             \
    "mov client_request_area_size(%rip), %rcx\n"                                                   \
    "xor %eax, %eax\n"                                                                             \
    "rep stosb\n"

// Above the return address lie rdx and then the red zone. Below it go rbp, the flags, a Registers
// and the vectors. All are wiped afterwards, since a stale copy of a pointer would hide a leak.
ASSEMBLY_FUNCTION(client_request_entry,
                  ".cfi_startproc\n"
                  ".cfi_def_cfa_offset 144\n"
                  ".cfi_offset %rip, -144\n"
                  "endbr64\n"
                  "push %rbp\n"
                  ".cfi_def_cfa_offset 152\n"
                  ".cfi_offset %rbp, -152\n"
                  "mov %rsp, %rbp\n"
                  ".cfi_def_cfa_register %rbp\n"
                  "pushfq\n"
                  "lea 152(%rbp), %rdx\n"
                  ".irp from,8(%rbp),8(%rbp),%r15,%r14,%r13,%r12,%r11,%r10,%r9,%r8,%rdx,0(%rbp),"
                  "%rdi,%rsi,%rbx,%rcx,16(%rbp),%rax\n"
                  "pushq \\from\n"
                  ".endr\n"
                  "sub client_request_area_size(%rip), %rsp\n"
                  "and $-64, %rsp\n" ZERO_SAVE_AREA VECTORS("fxsave64", "xsave64") //
                  "lea -152(%rbp), %rdi\n"
                  "call *client_request_handler(%rip)\n" VECTORS("fxrstor64", "xrstor64")
                      ZERO_SAVE_AREA //
                  "lea -152(%rbp), %rsp\n"
                  // The handler has kept those that a function must, so r11 takes their copies.
                  ".irp to,rax,rdx,rcx,r11,rsi,rdi,r11,r11,r8,r9,r10,r11\n"
                  "pop %\\to\n"
                  "movq $0, -8(%rsp)\n"
                  ".endr\n"
                  ".irp offset,0,8,16,24\n"
                  "movq $0, \\offset(%rsp)\n"
                  ".endr\n"
                  "lea -8(%rbp), %rsp\n"
                  "popfq\n"
                  "pop %rbp\n"
                  ".cfi_def_cfa %rsp, 144\n"
                  ".cfi_restore %rbp\n"
                  "movq $0, -8(%rsp)\n"
                  "ret $136\n"
                  ".cfi_endproc\n");

bool client_requests_start(ClientRequestHandler *handler) {
    client_request_handler = handler;
    unsigned size, offset, features, unused;
    __cpuid(1, unused, unused, features, unused);
    if ((features & bit_OSXSAVE) == 0) {
        return true;
    }
    uint32_t enabled;
    __asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
    client_request_components = enabled & SAVED_COMPONENTS;
    for (unsigned component = 2; client_request_components >> component != 0; component++) {
        if ((client_request_components >> component & 1) != 0) {
            __cpuid_count(XSAVE_LEAF, component, size, offset, unused, unused);
            client_request_area_size = MAX(client_request_area_size, (size_t)offset + size);
        }
    }
    return true;
}

void client_request_rewrite(uint8_t *code) {
    Replacement call = {.skip_red_zone = {0x48, 0x8D, 0x64, 0x24, (uint8_t)-RED_ZONE},
                        .push_rdx = 0x52,
                        .load_rdx = {0x48, 0xBA},
                        .entry = client_request_entry,
                        .call_rdx = {0xFF, 0xD2},
                        .nop = 0x90};
    memcpy(code, &call, sizeof call);
}

uintptr_t client_request_as_signal(const Registers *) {
    return 0;
}

#endif
