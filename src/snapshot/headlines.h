// Every site of a snapshot, filed under its headline. One function may allocate through thousands
// of stacks, so every report sums the sites of a headline before it ranks anything.
//
// Headlines are numbered. Two sites have the same number if their headlines read the same or, in
// code without names, if they lie in the same function. Number 0 is for sites without a stack.
#pragma once

#include "snapshot/headline.h"

typedef struct {
    Headline at;         // `depth` and `via` are not set
    uint64_t key;        // the same in every snapshot of the same binaries
    uint64_t function;   // the same for every line of one function
    uint32_t first_site; // 0 if it is only a caller
    uint32_t lent_row;   // for ranking_of_callers; otherwise 0
    bool has_one_caller; // once ranking_of_callers has found so
} HeadlineEntry;

typedef struct FrameFacts FrameFacts;

typedef struct {
    const Snapshot *snapshot;
    Arena *arena;
    HeadlineEntry *entries; // by number
    size_t count;
    uint32_t *numbers;    // by site
    uint32_t *next_sites; // by site: another of the same headline, or 0

    FrameFacts *frames;
    uint32_t *slots; // a hash table of numbers, by key
    unsigned slots_log2;
    uint32_t *callers; // by site: its caller's number plus one, once that is known
    Buffer scratch;
} Headlines;

// The frames' names must be final. False if memory ran out.
bool headlines_open(Headlines *headlines, const Snapshot *snapshot, Arena *arena);

// The same for a snapshot whose sites are some of `whole`'s: those that `same_sites` gives. It
// keeps the numbers of `whole`, and cannot be asked for callers.
bool headlines_open_part(Headlines *headlines, const Headlines *whole, const Snapshot *snapshot,
                         const uint32_t *same_sites, Arena *arena);

// The number of the nearest call to the site's headline from another function that is no wrapper,
// or 0 if there is none. This may add to the entries.
uint32_t headlines_caller(Headlines *headlines, uint32_t site);

// Appends what a sum of sites is called: as headline_append does, but "the function at
// MODULE+0xOFFSET" where there is no name.
void headlines_append(Buffer *out, const Headlines *headlines, uint32_t number);

// The same for `site_count` sites, of which `site` is one. A lone site goes by its own headline.
void headlines_append_sum(Buffer *out, const Headlines *headlines, uint32_t site,
                          size_t site_count);

void headlines_append_caller(Buffer *out, Headlines *headlines, uint32_t site);

#define EACH_SITE_OF_HEADLINE(site, headlines, number)                                             \
    for (uint32_t site = (headlines)->entries[number].first_site; (site) != 0;                     \
         (site) = (headlines)->next_sites[site])
