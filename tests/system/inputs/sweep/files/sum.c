int printf(const char *, ...);

int main(void) {
    return printf("%d\n", 6 * 7) != 3;
}
