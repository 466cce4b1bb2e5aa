// What the parts of the text form write with: headings, table rows, stacks and the list of modules.
// Every frame that they show goes through here, so the page knows which frames and modules it used.
#pragma once

#include "snapshot/figures.h"
#include "snapshot/ranking.h"
#include "text/text.h"

typedef struct {
    Buffer *out;
    const Snapshot *snapshot;
    const TextStyle *style;
    bool *wanted_frames; // set on a dry run, which writes nothing
    bool *used_modules;  // NULL if no list of modules is to follow
} Page;

typedef enum { INK_PLAIN, INK_BOLD, INK_DIM, INK_BAD, INK_DOUBTFUL, INK_GOOD } Ink;

// A page that will end with page_modules.
Page page_open(Buffer *out, const Snapshot *snapshot, const TextStyle *style);

void page_ink(Page *page, Ink ink);
void page_put(Page *page, const char *text);

// Text from the host, escaped and of bounded length.
void page_put_text(Page *page, TextId text);

// A blank line, then "TITLE: DETAIL". `detail` may be NULL.
void page_heading(Page *page, Ink ink, const char *title, const char *detail);

// Right-aligned cells, and no end of line.
void page_cells(Page *page, const char *const cells[], size_t count);
#define PAGE_CELLS(page, ...)                                                                      \
    page_cells(page, (const char *const[]){__VA_ARGS__},                                           \
               sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

// Starts a table with a blank line and its title.
void page_table(Page *page, const char *title);

// The style's own limit on a list, or `usual` if it has none.
size_t page_limit(const Page *page, size_t usual);

// These end no line. The second is for a sum of sites, the third for the caller of one.
void page_headline(Page *page, const SnapshotSite *site);
void page_row_headline(Page *page, const Headlines *headlines, const RankingRow *row);
void page_caller(Page *page, Headlines *headlines, uint32_t site);

// On a dry run, asks for the names of the site's frames and returns true.
bool page_only_wants(Page *page, const SnapshotSite *site);

// "(MODULE+0xOFFSET)".
void page_address(Page *page, uint32_t frame);

// `short_stack` keeps only the frames around the headline, and the first of the user's own.
void page_stack(Page *page, const SnapshotSite *site, bool short_stack);

// "  VERB by malloc, site ID, mark [Class/method], pool NAME" on a line, and then the stack.
void page_site(Page *page, const char *verb, const SnapshotSite *site, bool short_stack);

void page_modules(Page *page);
