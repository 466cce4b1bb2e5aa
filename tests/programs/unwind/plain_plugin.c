// One frame, built with its unwind tables in each of several places.
void through_plugin(void (*inner)(void)) {
    inner();
    __asm__ volatile("");
}
