// What the parts of the text form write with: headings, table rows, stacks and the list of modules.
// Every frame that they show goes through here, so the page knows which frames and modules it used.
#pragma once

#include "snapshot/figures.h"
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

// Whether two sites may share a row. Never if the user set the lists' length, which asks for sites
// one by one, nor on a dry run, which must want the frames of both.
bool page_may_fold(const Page *page, const SnapshotSite *one, const SnapshotSite *other);

// These end no line. The second adds the caller, for tables.
void page_headline(Page *page, const SnapshotSite *site);
void page_site_cell(Page *page, const SnapshotSite *site);

// "(MODULE+0xOFFSET)".
void page_address(Page *page, uint32_t frame);

// `short_stack` keeps only a few frames past the headline.
void page_stack(Page *page, const SnapshotSite *site, bool short_stack);

// "  VERB by malloc, site ID, mark [Class/method], pool NAME" on a line, and then the stack.
void page_site(Page *page, const char *verb, const SnapshotSite *site, bool short_stack);

void page_modules(Page *page);
