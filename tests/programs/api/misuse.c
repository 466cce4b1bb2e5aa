// Each way to misuse puddle.h. The cases are exported, so that the library can name them.
#include <puddle.h>

#include "host/steps.h"

#define ASSERT_REFUSED(call, reason) assert((errno = 0, (call)) == NULL && errno == (reason))

static char stranger[256];

static puddle_pool *destroyed_pool(void) {
    puddle_pool *pool = puddle_pool_create("gone", 24);
    assert(puddle_pool_alloc(pool));
    puddle_pool_destroy(pool);
    assert(puddle_pool_create("successor", 24));
    return pool;
}

static void never_called(void *item, void *context) {
    (void)item, (void)context;
    abort();
}

void pool_without_a_name(void) {
    ASSERT_REFUSED(puddle_pool_create(NULL, 24), EINVAL);
}

void pool_of_empty_items(void) {
    ASSERT_REFUSED(puddle_pool_create("empty", 0), EINVAL);
}

void pool_of_huge_items(void) {
    ASSERT_REFUSED(puddle_pool_create("huge", PUDDLE_ITEM_LIMIT + 1), EINVAL);
}

void alloc_from_null(void) {
    ASSERT_REFUSED(puddle_pool_alloc(NULL), EINVAL);
}

void alloc_from_a_stranger(void) {
    assert(puddle_pool_create("real", 24));
    ASSERT_REFUSED(puddle_pool_alloc((puddle_pool *)stranger), EINVAL);
}

void alloc_after_destroy(void) {
    ASSERT_REFUSED(puddle_pool_alloc(destroyed_pool()), EINVAL);
}

void walk_after_destroy(void) {
    puddle_pool_each(destroyed_pool(), never_called, NULL);
}

void walk_without_a_visitor(void) {
    puddle_pool *pool = puddle_pool_create("unvisited", 24);
    assert(puddle_pool_alloc(pool));
    puddle_pool_each(pool, NULL, NULL);
}

void destroy_twice(void) {
    puddle_pool_destroy(destroyed_pool());
}

void pop_without_a_push(void) {
    puddle_mark_pop();
}

void mark_without_a_name(void) {
    puddle_mark_push(NULL, "method");
    puddle_mark_pop();
}

void reserve_less_than_the_size(void) {
    free(memset(puddle_reserve(100, 10), 'x', 100));
}

void ignore_a_stranger(void) {
    puddle_ignore(stranger);
}

void snapshot_without_a_path(void) {
    assert(puddle_snapshot(NULL) == -1 && errno == EINVAL);
}

void none(void) {
    puddle_pool_destroy(NULL);
    puddle_ignore(NULL);
    ASSERT_REFUSED(puddle_reserve(10, SIZE_MAX), ENOMEM);
}

MAIN(CASE(pool_without_a_name), CASE(pool_of_empty_items), CASE(pool_of_huge_items),
     CASE(alloc_from_null), CASE(alloc_from_a_stranger), CASE(alloc_after_destroy),
     CASE(walk_after_destroy), CASE(walk_without_a_visitor), CASE(destroy_twice),
     CASE(pop_without_a_push), CASE(mark_without_a_name), CASE(reserve_less_than_the_size),
     CASE(ignore_a_stranger), CASE(snapshot_without_a_path), CASE(none))
