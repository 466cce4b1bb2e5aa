// Linked statically, so that no preload can reach it.
int main(void) {
    return 0;
}
