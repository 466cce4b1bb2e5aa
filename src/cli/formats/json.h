// The JSON document, which `--format json` writes and the HTML page carries. Its keys are a public
// interface: docs/formats.md lists them and says when the version changes.
#pragma once

#include "cli/formats/formats.h"
#include "cli/formats/json_stream.h"
#include "snapshot/credits.h"
#include "snapshot/gains.h"
#include "snapshot/key_table.h"

#define JSON_FORMAT_VERSION 1

void json_write_document(JsonStream *stream, const FormatInput *input);

// The members that need no frame names: the verdict, totals, histograms, timeline, pools, threads.
void json_write_process(JsonStream *stream, const Snapshot *snapshot);

// What the model derives from a snapshot's sites.
typedef struct {
    Headlines headlines;
    Credits credits;
    const Gain *gains;
} SiteFacts;

// Fills in the rest, once `headlines` is open. False if memory ran out.
bool site_facts_finish(SiteFacts *facts);

// The members that tell where: the findings, sites, headlines, holders, frames and modules.
void json_write_sites(JsonStream *stream, SiteFacts *facts);

// Errors, advice, marks, ownerships and what is growing.
void json_write_findings(JsonStream *stream, const Snapshot *snapshot, const SiteFacts *facts);

typedef enum { SITE_IN_FULL, SITE_FIGURES_ONLY } SiteDetail;
void json_write_site(JsonStream *stream, SiteFacts *facts, uint32_t index, SiteDetail detail);

// For the page: writes the sites of each process in turn, in the order in which they were merged.
typedef struct {
    const SiteFacts *whole;
    KeyTable sites; // the whole's, by id
    size_t row_limit;
    uint32_t holder_shift;
} JsonParts;

bool json_parts_start(JsonParts *parts, const SiteFacts *whole, size_t process_count);
void json_write_part(JsonStream *stream, JsonParts *parts, const Snapshot *part);

// Null stands for text 0 and for site 0.
static inline json_t *value_optional_text(JsonStream *stream, const Snapshot *snapshot, TextId id) {
    return id != 0 ? value_text(stream, snapshot_text(snapshot, id)) : json_null();
}

static inline json_t *value_site(const Snapshot *snapshot, uint32_t site) {
    return site != 0 ? value_site_id(snapshot->sites.rows[site].id) : json_null();
}

// The fields NAME_bytes and NAME_blocks.
#define AMOUNT_FIELDS(name, amount)                                                                \
    {name "_bytes", value_figure((amount).bytes)}, {                                               \
        name "_blocks", value_figure((amount).blocks)                                              \
    }

#define LEAK_FIELDS(leaks)                                                                         \
    AMOUNT_FIELDS("lost", (leaks)[LEAK_LOST]), AMOUNT_FIELDS("indirect", (leaks)[LEAK_INDIRECT]),  \
        AMOUNT_FIELDS("possible", (leaks)[LEAK_POSSIBLE]),                                         \
        AMOUNT_FIELDS("reachable", (leaks)[LEAK_REACHABLE])

// Takes what mappings_as_known gives.
#define MAPPING_FIELDS(known)                                                                      \
    AMOUNT_FIELDS("mapped", (known).mapped), {"mapped_resident", value_figure((known).resident)},  \
        AMOUNT_FIELDS("unreferenced", (known).unreferenced)

static inline Amount amount_if_scanned(const Snapshot *snapshot, Amount amount) {
    bool is_scanned = measure_of_process(snapshot, MEASURE_LOST) != UNMEASURED;
    return is_scanned ? amount : (Amount){UNMEASURED, UNMEASURED};
}
