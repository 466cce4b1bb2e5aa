// The few compiler extensions that Puddle leans on, under plain names.
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// A fast path is inlined into its caller; its slow partner is kept out of the way.
#define FAST_PATH static inline __attribute__((always_inline))
#define SLOW_PATH __attribute__((noinline))

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Words that other threads, signal handlers or processes read without a lock.
#define LOAD_RELAXED(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE_RELAXED(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#define STORE_RELEASE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define ATOMIC_ADD(place, value) __atomic_add_fetch(&(place), (value), __ATOMIC_RELAXED)

// Reads memory where the value is used. In a loop, the compiler would otherwise keep it in a
// register, and a fast path has few that it need not save.
#define REREAD(place) (*(const volatile typeof(place) *)&(place))

// Keeps stores in order as a signal handler on this thread sees them. Costs no instruction.
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

// Makes the compiler read memory anew after this point. Costs no instruction.
#define FORGET_LOADS() __asm__ volatile("" ::: "memory")

// Any other TLS model calls malloc on first access.
#define THREAD_LOCAL thread_local __attribute__((tls_model("initial-exec")))

// A variable that a fork child finds zeroed, whatever other threads were doing with it. It must
// have no initialiser. process/life.c wipes them all.
#define ZEROED_BY_FORK __attribute__((section("zeroed_by_fork")))

// Marks a variable shared between files as ours, so that fast paths reach it without the GOT.
#define INTERNAL __attribute__((visibility("hidden")))
