// Loads the plug-ins that the arguments name, in the ways that trouble a replaced malloc.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "steps.h"

static void *load(const char *name, int flags) {
    void *plugin = dlopen(name, RTLD_NOW | flags);
    if (!plugin)
        puts(dlerror());
    assert(plugin);
    return plugin;
}

NOINLINE static void *call(void *plugin, const char *name, void *argument) {
    void *(*function)(void *) = dlsym(plugin, name);
    void *result = function(argument);
    wipe_dead_stack();
    return result;
}

static void trade_blocks(void *plugin) {
    free(call(plugin, "trade", strdup("from the host")));
    call(plugin, "lose_in_plugin", NULL);
}

static void plainly(void) {
    trade_blocks(load(arguments[0], 0));
}

// The plug-in must still find its own `whose` before the host's.
const char *whose(void) {
    return "host";
}

static void deeply(void) {
    void *plugin = load(arguments[0], RTLD_DEEPBIND);
    trade_blocks(plugin);
    puts(call(plugin, "ask_whose", NULL));
}

static void deeply_and_lazily(void) {
    trade_blocks(dlopen(arguments[0], RTLD_LAZY | RTLD_DEEPBIND));
}

static void in_a_new_namespace(void) {
    void *plugin = dlmopen(LM_ID_NEWLM, arguments[0], RTLD_NOW);
    assert(plugin);
    call(plugin, "keep_in_global", NULL);
    lose(40);
}

// Prints where each plug-in lay.
static void one_after_another(void) {
    for (char **name = arguments; *name; name++) {
        struct link_map *plugin = load(*name, 0);
        printf("%lx\n", (unsigned long)plugin->l_addr);
        call(plugin, "keep_in_global", NULL);
        dlclose(plugin);
        assert(!dlopen(*name, RTLD_NOW | RTLD_NOLOAD));
    }
}

static void through_a_plugin(void) {
    assert(!dlopen(arguments[1], RTLD_NOW));
    assert(call(load(arguments[0], 0), "load_neighbour", arguments[1]));
}

static void with_an_error_pending(void) {
    assert(!dlopen("no-such-plugin.so", RTLD_NOW));
    churn();
    free_twice();
    puts(dlerror());
}

static void *plugins[100];
static sem_t loaded;
static sem_t used;

static void *use_every_plugin(void *unused) {
    sem_wait(&loaded);
    for (size_t i = 0; i < 100; i++)
        call(plugins[i], "keep_in_tls", NULL);
    sem_post(&used);
    return park(unused);
}

static void many_with_tls(void) {
    sem_init(&loaded, 0, 0);
    sem_init(&used, 0, 0);
    start_thread(use_every_plugin, NULL);
    for (size_t i = 0; i < 100; i++)
        plugins[i] = load(arguments[i], 0);
    sem_post(&loaded);
    sem_wait(&used);
    call(plugins[0], "keep_in_tls", NULL);
}

static int allocate_per_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)unused;
    free(malloc(size));
    return 0;
}

static void *list_modules_forever(void *unused) {
    for (;; sched_yield())
        dl_iterate_phdr(allocate_per_module, NULL);
    return unused;
}

static atomic_int reloads;

static void *reload_forever(void *unused) {
    for (;; reloads++) {
        void *plugin = load(arguments[0], 0);
        free(call(plugin, "trade", strdup("from the host")));
        dlclose(plugin);
    }
    return unused;
}

// The threads are still at it when the process ends.
static void while_others_hold_its_locks(void) {
    start_thread(list_modules_forever, NULL);
    start_thread(reload_forever, NULL);
    while (reloads < 300)
        churn();
    lose(40);
    _exit(0);
}

// libgcc sorts tables that were registered at run time under its lock, and allocates to do so.
static void with_registered_unwind_tables(void) {
    void *unwinder = load("libgcc_s.so.1", 0);
    void *tables = call(load(arguments[0], 0), "unwind_tables", NULL);
    call(unwinder, "__register_frame", tables);
    void *frames[16];
    assert(backtrace(frames, 16) > 1);
    call(unwinder, "__deregister_frame", tables);
    lose(40);
}

static void to_throw(void) {
    puts(call(load(arguments[0], 0), "throw_and_catch", NULL));
}

static void to_throw_deeply(void) {
    puts(call(load(arguments[0], RTLD_DEEPBIND), "throw_and_catch", NULL));
}

MAIN(CASE(plainly), CASE(deeply), CASE(deeply_and_lazily), CASE(in_a_new_namespace),
     CASE(one_after_another), CASE(through_a_plugin), CASE(with_an_error_pending),
     CASE(many_with_tls), CASE(while_others_hold_its_locks), CASE(with_registered_unwind_tables),
     CASE(to_throw), CASE(to_throw_deeply))
