// Starts its arguments as Go and static programs do: by a call that no library can wrap.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int, char **argv) {
    long (*call)(long, ...) = dlsym(dlopen(LIBC_SO, RTLD_NOW), "syscall");
    return (int)call(SYS_execve, argv[1], argv + 1, environ);
}
