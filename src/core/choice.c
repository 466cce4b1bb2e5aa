#include "core/choice.h"

#include "ledger/sites.h"

// The process's blocks that have met every condition but `nth`. A fork child counts on from here.
static uint64_t candidates[TREATMENTS];

static bool wants_site(const BlockChoice *choice, uint32_t site) {
    bool is_wanted = choice->site_count == 0;
    uint64_t id = is_wanted ? 0 : ledger_site_id(site);
    for (size_t i = 0; i < choice->site_count; i++) {
        is_wanted |= choice->sites[i] == id;
    }
    return choice->enabled && is_wanted;
}

bool choices_want_site(uint32_t site) {
    return wants_site(choice_for(TREATMENT_GUARD), site) ||
           wants_site(choice_for(TREATMENT_FAIL), site);
}

bool choice_takes(Treatment treatment, Thread *thread, const Tally *tally, size_t size) {
    const BlockChoice *choice = choice_for(treatment);
    bool is_from_wanted_site = tally != NULL
                                   ? tally->may_be_chosen && wants_site(choice, tally->site)
                                   : choice->enabled && choice->site_count == 0;
    if (!is_from_wanted_site || choice_passes_over(treatment, thread, size)) {
        return false;
    }
    thread->until_chosen[treatment] = choice->one_in - 1;
    uint64_t number = ATOMIC_ADD(candidates[treatment], 1);
    return choice->first <= number && number <= choice->last;
}

// A sample of guarded blocks starts with a thread's first. A sample of failures does not, since few
// programs would get past that.
void choices_open(Thread *thread) {
    thread->until_chosen[TREATMENT_FAIL] = choice_for(TREATMENT_FAIL)->one_in - 1;
}
