// Gathers everything that a report says into a snapshot. Only for the reporter.
#pragma once

#include "reporting/heap_pause.h"
#include "scan/live_threads.h"
#include "snapshot/capture_mapped.h"

typedef enum {
    SURVEY_COUNTS, // what the ledger knows; the other threads run on
    SURVEY_WALLS,
    SURVEY_LEAKS, // and the walls
} SurveyDepth;

typedef enum { SURVEY_TO_PRINT, SURVEY_TO_SAVE } SurveyUse;

typedef struct {
    Snapshot snapshot;
    Capture capture;
    size_t logged_errors; // the snapshot's later ones were found by this survey
    uint64_t resident;
    HeapPause pause; // the caller ends it
    uint32_t first_answered_tally;
    const MappedRange *mappings; // NULL until they are first needed
    size_t mapping_count;
} Survey;

// Adds a note that some objects lie where the scan cannot tell them apart. From then on no scan of
// this process is complete. Any thread may call it.
void survey_note_opaque_pool(const char *sentence);

// Goes as deep as the mode allows. False if there was no memory even for the totals.
bool survey_take(Survey *survey, const Reporter *reporter, SurveyDepth depth, SurveyUse use,
                 const Viewpoint *viewpoint);

// Adds the figures that a brief section leaves out, before the pause ends.
void survey_add_memory_breakdown(Survey *survey);

// Returns 0, or a negated errno value.
int survey_save(Survey *survey, const char *path);
