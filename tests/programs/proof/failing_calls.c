// Usage: failing_calls LIBRARY NUMBER FIRST COUNT ERRNO PROGRAM...
// Runs a program with LIBRARY preloaded, and makes system calls fail that come from the library's
// own code: of those with NUMBER (-1: any), COUNT from the FIRST on. Lists them all in calls.txt.

#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)

static const char *library;
static long chosen_number, first, count, error;
static FILE *listing;

// Its code lies at the same address in every process that is followed.
static bool is_in_library(pid_t thread, unsigned long pc) {
    static unsigned long code_start, code_end;
    char line[4200];
    snprintf(line, sizeof line, "/proc/%d/maps", thread);
    FILE *maps = code_end == 0 ? fopen(line, "r") : NULL;
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, library) && strstr(line, " r-xp "))
            sscanf(line, "%lx-%lx", &code_start, &code_end);
    if (maps)
        fclose(maps);
    return code_start <= pc && pc < code_end;
}

// These two do not return, so no caller has a failure to handle.
static bool can_fail(long number) {
    return number != SYS_rt_sigreturn && number != SYS_exit && number != SYS_exit_group;
}

static void at_system_call(pid_t thread) {
    static long seen;
    struct __ptrace_syscall_info call;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call) <= 0 ||
        call.op != PTRACE_SYSCALL_INFO_ENTRY || !can_fail((long)call.entry.nr) ||
        !is_in_library(thread, call.instruction_pointer))
        return;
    long number = (long)call.entry.nr;
    bool is_chosen = chosen_number < 0 || number == chosen_number;
    seen += is_chosen;
    bool fails = is_chosen && seen > first && seen <= first + count;
    fprintf(listing, "%ld %s\n", number, fails ? "failed" : "made");
    if (fails) {
        // The kernel skips a call numbered -1, and leaves the result as it finds it.
        ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, orig_rax), -1L);
        ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rax), -error);
    }
}

static int follow(pid_t child) {
    int status;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread == child)
                break;
            continue;
        }
        long number = WSTOPSIG(status);
        if (number == (SIGTRAP | 0x80))
            at_system_call(thread);
        bool is_programs = (number & 0x7F) != SIGTRAP && number != SIGSTOP;
        bool has_left = status >> 16 == PTRACE_EVENT_EXEC && thread != child;
        ptrace(has_left ? PTRACE_DETACH : PTRACE_SYSCALL, thread, NULL, is_programs ? number : 0);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    if (argc < 7)
        return 2;
    library = argv[1];
    chosen_number = atol(argv[2]);
    first = atol(argv[3]);
    count = atol(argv[4]);
    error = atol(argv[5]);
    listing = fopen("calls.txt", "we");
    pid_t child = fork();
    if (child == 0) {
        personality(ADDR_NO_RANDOMIZE); // so that each run makes the same calls
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        setenv("LD_PRELOAD", library, 1);
        execv(argv[6], argv + 6);
        _exit(127);
    }
    waitpid(child, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, child, NULL,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
               PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC);
    ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    return follow(child);
}

#else

int main(void) {
    fputs("failing_calls knows only x86-64's registers\n", stderr);
    return 2;
}

#endif
