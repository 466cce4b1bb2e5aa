/* Makes every call of puddle.h without linking the library, and prints what came of them. It is
 * C89 and C++98 at once. */
#define PUDDLE_OPTIONAL
#include <assert.h>
#include <puddle.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile lost;

static void visit(void *item, void *items) {
    assert(item != items);
    putchar('1');
}

int main(int argc, char **argv) {
    puddle_pool *pool = puddle_pool_create("optional", 24);
    void *item = puddle_pool_alloc(pool);
    void *line = realloc(puddle_reserve(10, 1000), 500);
    assert(item && line);
    puddle_ignore(line);

    printf("present=%d visited=0", puddle_is_present());
    if (puddle_is_present() || argc > 1)
        puddle_pool_each(pool, visit, argv);
    printf(" walls=%ld", puddle_check_walls());
    printf(" leaks=%ld", puddle_check_leaks());
    printf(" snapshot=%d", puddle_snapshot("now.snapshot"));
    printf(" counted=%d\n", puddle_get_stats().allocations != PUDDLE_UNMEASURED);

    puddle_mark_push("Optional", "main");
    lost = malloc(40);
    lost = NULL;
    puddle_mark_pop();

    free(line);
    free(item);
    puddle_pool_destroy(pool);
    return 0;
}
