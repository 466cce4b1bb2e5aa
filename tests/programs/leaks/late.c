extern int late_is_linked;

int main(void) {
    return !late_is_linked;
}
