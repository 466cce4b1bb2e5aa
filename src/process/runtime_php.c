// PHP's allocator. USE_ZEND_ALLOC=0 by itself would lift memory_limit, make memory_get_usage()
// return 0, and leak all that a request holds at a fatal error. USE_TRACKED_ALLOC=1 mends those,
// so Puddle gives both answers. PHP then still leaves out its peak and its "real" usage, which
// scripts can ask for, so Puddle keeps those up to date.
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "options/span.h"
#include "process/runtimes.h"
#include "scan/php_values.h"
#include "trace/exports.h"

#define TELLTALE "zend_mm_get_heap"
#define CHUNK_SIZE (2 * MIB) // PHP's pools take whole ones
#define PROBE_WORDS 128      // more than PHP's heap has before its last figure

typedef void *Allocate(size_t size);
typedef void Release(void *block);
typedef void *Resize(void *block, size_t size);

// Where a figure lies in PHP's heap, in words.
typedef struct {
    size_t now;
    size_t peak;
} FigurePlace;

// Only a PHP without threads is switched, so one thread at a time uses this.
static struct {
    size_t *(*get_heap)(void);
    void (*get_handlers)(size_t *heap, Allocate **, Release **, Resize **);
    void (*set_handlers)(size_t *heap, Allocate *, Release *, Resize *);
    FigurePlace usage;
    FigurePlace real_usage;

    bool awaits_heap;
    size_t *heap; // NULL unless Puddle keeps its figures
    Release *tracked_release;
    Resize *tracked_resize;
    size_t certain_peak;
    size_t shown_peak;
} php;

// `coming` is the size of a block that PHP may be about to count. The next call shows if it did.
static void update_figures(size_t coming) {
    size_t *heap = php.heap;
    size_t usage = heap[php.usage.now];
    if (usage == 0) { // a new request
        php.certain_peak = 0;
    } else if (heap[php.usage.peak] != php.shown_peak) { // memory_reset_peak_usage()
        php.certain_peak = heap[php.usage.peak];
    }
    php.certain_peak = MAX(php.certain_peak, usage);
    heap[php.usage.peak] = php.shown_peak = MAX(php.certain_peak, usage + coming);
    heap[php.real_usage.now] = usage; // no more, since some versions hold it against the limit
    heap[php.real_usage.peak] = round_up(php.shown_peak, CHUNK_SIZE);
}

static void release_counted(void *block) {
    update_figures(0);
    php.tracked_release(block);
    if (php.heap != NULL) {
        update_figures(0);
    }
}

static void *resize_counted(void *block, size_t size) {
    update_figures(0);
    block = php.tracked_resize(block, size);
    update_figures(0);
    return block;
}

// The handler that allocates must stay, since PHP knows a tracked heap by it.
static void adopt_heap(size_t *heap) {
    Allocate *allocate;
    php.get_handlers(heap, &allocate, &php.tracked_release, &php.tracked_resize);
    if (allocate != NULL) {
        php.set_handlers(heap, allocate, release_counted, resize_counted);
        php.heap = heap;
        php.awaits_heap = false;
    }
}

static void *notice_malloc(size_t size) {
    if (UNLIKELY(php.awaits_heap) && php.get_heap() != NULL) {
        adopt_heap(php.get_heap());
    }
    if (php.heap != NULL) {
        update_figures(size);
    }
    return malloc(size);
}

static void notice_free(void *block) {
    if (block == php.heap) {
        php.heap = NULL;
    }
    free(block);
}

// The heap's layout differs between versions. So PHP's own functions are made to read the figures
// from a stand-in, each of whose words holds its own index. The real heap is not made yet.
static bool find_figures(const struct link_map *map) {
    typedef size_t Reader(bool is_real);
    Reader *read_usage = (Reader *)exports_address(map, "zend_memory_usage");
    Reader *read_peak = (Reader *)exports_address(map, "zend_memory_peak_usage");
    void *(*set_heap)(size_t *) = (void *(*)(size_t *))exports_address(map, "zend_mm_set_heap");
    php.get_heap = (typeof(php.get_heap))exports_address(map, "zend_mm_get_heap");
    php.get_handlers =
        (typeof(php.get_handlers))exports_address(map, "zend_mm_get_custom_handlers");
    php.set_handlers =
        (typeof(php.set_handlers))exports_address(map, "zend_mm_set_custom_handlers");
    if (read_usage == NULL || read_peak == NULL || set_heap == NULL || php.get_handlers == NULL ||
        php.set_handlers == NULL) {
        return false;
    }
    size_t probe[PROBE_WORDS];
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        probe[i] = i;
    }
    set_heap(probe);
    php.usage = (FigurePlace){read_usage(false), read_peak(false)};
    php.real_usage = (FigurePlace){read_usage(true), read_peak(true)};
    set_heap(NULL);
    return php.usage.now != 0 && php.usage.peak == php.usage.now + 1 &&
           php.real_usage.peak == php.real_usage.now + 1 && php.real_usage.peak < PROBE_WORDS;
}

// Older versions are not known to keep to memory_limit on a tracked heap. This function is 8.1's.
static bool can_switch(const struct link_map *map) {
    return exports_address(map, "zend_alloc_in_memory_limit_error_reporting") != NULL &&
           exports_address(map, "tsrm_startup") == NULL;
}

// Without its pools, PHP keeps the cycles of each request for good. A server would grow.
static bool runs_one_request(const struct link_map *map) {
    const char *const *name = (const char *const *)exports_address(map, "sapi_module");
    return name != NULL && *name != NULL &&
           (strcmp(*name, "cli") == 0 || strcmp(*name, "embed") == 0);
}

// PHP reads the value as a number.
static bool is_zero(const char *value) {
    Span text = span_trim(span_of(value));
    span_skip(&text, text.size != 0 && (text.start[0] == '+' || text.start[0] == '-'));
    uint64_t number;
    span_take_number(&text, 10, &number);
    return number == 0;
}

// Gives the reason not to switch, or NULL when all is ready.
static const char *prepare_switch(const struct link_map *map) {
    if (!runs_one_request(map)) {
        return "this PHP is a server, and would grow without them";
    }
    if (!runtimes_may_switch() || !can_switch(map) || !find_figures(map)) {
        return "this build of PHP would behave differently without them";
    }
    php.awaits_heap = true;
    return NULL;
}

static const char *answer_getenv(const char *name) {
    const char *value = getenv(name);
    if (php.awaits_heap && runtime_that_asks(name, "USE_TRACKED_ALLOC", TELLTALE) != NULL) {
        php.awaits_heap = value == NULL || !is_zero(value);
        return value != NULL ? value : "1";
    }
    const struct link_map *map = runtime_that_asks(name, "USE_ZEND_ALLOC", TELLTALE);
    if (map == NULL) {
        return value;
    }
    const char *obstacle = value == NULL    ? prepare_switch(map)
                           : is_zero(value) ? NULL
                                            : "USE_ZEND_ALLOC has another value";
    if (obstacle != NULL) {
        runtime_note_opaque(&php_runtime, obstacle);
        return value;
    }
    if (value == NULL) {
        runtime_note_open(&php_runtime);
    }
    php_values_expect();
    return value != NULL ? value : "0";
}

static void meet(const struct link_map *map, Relocation relocation) {
    if (exports_address(map, TELLTALE) == NULL) {
        return;
    }
    bindings_divert(map, relocation, "getenv", (void *)answer_getenv);
    if (runtimes_may_switch() && can_switch(map)) {
        bindings_divert(map, relocation, "malloc", (void *)notice_malloc);
        bindings_divert(map, relocation, "free", (void *)notice_free);
    }
}

Runtime php_runtime = {.pools = "PHP's pools", .setting = "USE_ZEND_ALLOC=0", .meet = meet};
