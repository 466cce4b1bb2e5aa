#include <puddle.h>

int main(void) {
    puddle_mark_push("Consumer", "main");
    int failed = !puddle_reserve(24, 100);
    puddle_mark_pop();
    return failed;
}
