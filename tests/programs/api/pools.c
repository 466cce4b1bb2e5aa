// Named pools, used well and badly.
#include <malloc.h>
#include <puddle.h>

#include "host/steps.h"

#define ITEM_SIZE 24
#define MANY 3000

typedef struct {
    size_t count;
    uintptr_t last;
    size_t neighbours; // items that begin where the one before ends
} Walk;

NOINLINE char *new_item(puddle_pool *pool) {
    char *item = puddle_pool_alloc(pool);
    assert(item);
    return item;
}

static puddle_pool *filled_pool(const char *name, size_t item_size, size_t count) {
    puddle_pool *pool = puddle_pool_create(name, item_size);
    assert(pool);
    for (size_t i = 0; i < count; i++)
        memset(new_item(pool), 'x', item_size);
    return pool;
}

static void note(void *item, void *context) {
    Walk *walk = context;
    assert((uintptr_t)item > walk->last);
    walk->neighbours += (uintptr_t)item == walk->last + ITEM_SIZE;
    walk->last = (uintptr_t)item;
    walk->count++;
}

static Walk walk(puddle_pool *pool) {
    Walk result = {0};
    puddle_pool_each(pool, note, &result);
    return result;
}

static void check_shape(void *item, void *context) {
    size_t size = *(size_t *)context;
    size_t alignment = size % 16 == 0 ? 16 : size & -size;
    assert((uintptr_t)item % alignment == 0 && malloc_usable_size(item) == size);
    assert(((char *)item)[0] == 'x' && ((char *)item)[size - 1] == 'x');
}

static void sizes(void) {
    size_t list[] = {1, 2, 3, 8, 12, 16, 24, 100, 4096, 40001, PUDDLE_ITEM_LIMIT};
    for (size_t i = 0; i < sizeof list / sizeof *list; i++) {
        puddle_pool *pool = filled_pool("sized", list[i], 50);
        puddle_pool_each(pool, check_shape, &list[i]);
        assert(walk(pool).count == 50);
        puddle_pool_destroy(pool);
    }
}

static void walk_sees_only_its_live_items(void) {
    puddle_pool *twin = filled_pool("twins", ITEM_SIZE, 10);
    puddle_pool *pool = filled_pool("twins", ITEM_SIZE, 0);
    assert(walk(pool).count == 0);
    static char *items[MANY];
    for (size_t i = 0; i < MANY; i++)
        items[i] = new_item(pool);
    for (size_t i = 0; i < MANY; i += 3)
        free(items[i]);
    assert(walk(pool).count == MANY - MANY / 3 && walk(twin).count == 10);
    puddle_pool_destroy(pool);
    assert(walk(twin).count == 10);
    puddle_pool_destroy(twin);
}

static void free_it(void *item, void *count) {
    ++*(size_t *)count;
    free(item);
}

static void free_all(void *item, void *items) {
    char **list = items;
    assert(list[0] && item);
    for (size_t i = 0; i < MANY; i++)
        free(list[i]);
    list[0] = NULL;
}

static void visitors_free(void) {
    puddle_pool *pool = filled_pool("shrinking", 200, MANY);
    size_t count = 0;
    puddle_pool_each(pool, free_it, &count);
    assert(count == MANY && walk(pool).count == 0);

    static char *items[MANY];
    for (size_t i = 0; i < MANY; i++)
        items[i] = new_item(pool);
    puddle_pool_each(pool, free_all, items);
    assert(items[0] == NULL && walk(pool).count == 0);
    puddle_pool_destroy(pool);
}

// More pools in all than there can be at one time.
static void destroy_releases_everything(void) {
    puddle_stats before = puddle_get_stats();
    puddle_pool_destroy(filled_pool("big", ITEM_SIZE, MANY));
    for (size_t i = 0; i < 17000; i++)
        puddle_pool_destroy(filled_pool("brief", ITEM_SIZE, 1));
    puddle_stats after = puddle_get_stats();
    assert(after.frees - before.frees == MANY + 17000 && after.live_bytes == before.live_bytes);
}

// More pools than a thread's cache has bins for.
static void many_at_once(void) {
    puddle_pool *pools[200];
    for (size_t i = 0; i < 200; i++)
        pools[i] = filled_pool("crowd", 8 + i, i);
    for (size_t i = 0; i < 200; i++) {
        free(new_item(pools[i]));
        assert(walk(pools[i]).count == i);
        puddle_pool_destroy(pools[i]);
    }
}

static void realloc_leaves_the_pool(void) {
    puddle_pool *pool = filled_pool("left", ITEM_SIZE, 0);
    char *items[60];
    free(malloc(10000)); // below an earlier peak, realloc takes its fast path
    for (size_t i = 0; i < 60; i++)
        items[i] = realloc(strcpy(new_item(pool), "kept"), ITEM_SIZE - 1 + i % 3);
    assert(walk(pool).count == 20);
    puddle_pool_destroy(pool);
    for (size_t i = 0; i < 60; i++)
        if (i % 3 != 1) {
            assert(strcmp(items[i], "kept") == 0);
            free(items[i]);
        }
}

// Every other item is handed to whichever thread comes next, and freed there.
static void *trade(void *pool) {
    static char *handed;
    for (size_t i = 0; i < MANY; i++) {
        new_item(pool);
        free(__atomic_exchange_n(&handed, new_item(pool), __ATOMIC_ACQ_REL));
        if (i % 100 == 0)
            puddle_pool_destroy(filled_pool("private", 40, 10));
    }
    return NULL;
}

static void threads(void) {
    puddle_pool *pool = filled_pool("shared", ITEM_SIZE, 0);
    pthread_t traders[4];
    for (size_t i = 0; i < 4; i++)
        assert(pthread_create(&traders[i], NULL, trade, pool) == 0);
    for (size_t i = 0; i < 4; i++)
        assert(pthread_join(traders[i], NULL) == 0);
    assert(walk(pool).count == 4 * MANY + 1);
    puddle_pool_destroy(pool);
}

static void forked(void) {
    puddle_pool *pool = filled_pool("inherited", ITEM_SIZE, 100);
    pid_t child = fork();
    if (child == 0)
        new_item(pool);
    assert(walk(pool).count == (child == 0 ? 101 : 100));
    puddle_pool_destroy(pool);
    int status;
    assert(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

// Prints the percentage of items that touch the one before.
static void adjacency(void) {
    printf("%zu\n", walk(filled_pool("packed", ITEM_SIZE, MANY)).neighbours * 100 / MANY);
}

static void listed(void) {
    filled_pool("sprites", ITEM_SIZE, 5);
    puddle_pool_destroy(filled_pool("tokens", 40, 7));
}

static void held_by_the_pool(void) {
    puddle_pool *pool = filled_pool("owners", ITEM_SIZE, 0);
    for (size_t i = 0; i < 100; i++)
        *(void **)new_item(pool) = malloc(100);
    assert(realloc(new_item(pool), ITEM_SIZE));
    wipe_dead_stack();
}

static void overrun(void) {
    puddle_pool *pool = filled_pool("overrun", ITEM_SIZE, 5);
    new_item(pool)[ITEM_SIZE] = 'x';
    puddle_pool_destroy(pool);
}

static void written_after_destroy(void) {
    puddle_pool *pool = filled_pool("stale", ITEM_SIZE, 5);
    volatile char *item = new_item(pool);
    puddle_pool_destroy(pool);
    item[8] = 'x';
}

static void freed_twice(void) {
    char *item = new_item(filled_pool("twice", ITEM_SIZE, 5));
    free(item);
    free(item);
}

static void freed_after_destroy(void) {
    puddle_pool *pool = filled_pool("gone", ITEM_SIZE, 5);
    char *item = new_item(pool);
    puddle_pool_destroy(pool);
    free(item);
}

MAIN(CASE(sizes), CASE(walk_sees_only_its_live_items), CASE(visitors_free),
     CASE(destroy_releases_everything), CASE(many_at_once), CASE(realloc_leaves_the_pool),
     CASE(threads), CASE(forked), CASE(adjacency), CASE(listed), CASE(held_by_the_pool),
     CASE(overrun), CASE(written_after_destroy), CASE(freed_twice), CASE(freed_after_destroy))
