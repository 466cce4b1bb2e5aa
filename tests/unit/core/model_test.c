#include "support.h"

#include "model.h"

static void check_against_model(const char *options, size_t length) {
    model_start(options);
    for (unsigned seed = 1; seed <= 10; seed++) {
        model_run(seed, steps(length), true);
        model_validate();
    }
    model_run_on_threads(3, steps(length));
    model_finish();
}

Test(model, by_default) {
    check_against_model("", 10000);
}

Test(model, in_fast_mode) {
    check_against_model("mode=fast", 10000);
}

Test(model, without_walls) {
    check_against_model("walls=off", 3000);
}

Test(model, without_fills) {
    check_against_model("fill=off", 3000);
}

Test(model, without_a_quarantine) {
    check_against_model("quarantine=0:depth=2", 3000);
}

Test(model, with_guard_pages) {
    check_against_model("guard=sample/5", 2000);
}

Test(model, with_guard_pages_in_front) {
    check_against_model("guard=sample/5:guard_side=start", 2000);
}
