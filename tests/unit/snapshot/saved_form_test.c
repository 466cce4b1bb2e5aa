#include "example.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>

#include "base/numbers.h"
#include "snapshot/saved_form.h"

TestSuite(snapshot_file, .init = example_start);

static const char *problem;

static Buffer encoded(const Snapshot *snapshot) {
    Buffer file = example_buffer();
    snapshot_encode(snapshot, &file);
    return file;
}

// The copy lasts until the next call.
static Snapshot copy;
static Decoded decode(const char *bytes, size_t size) {
    static Arena arena;
    arena_release(&arena);
    snapshot_init(&copy, &arena);
    Decoded decoded = snapshot_decode(&copy, bytes, size, &problem);
    Buffer text = {.arena = &arena};
    text_section(&text, &copy, &(TextStyle){0});
    if (decoded == DECODED_PART &&
        !(strstr(text.bytes, problem) && strstr(text.bytes, "=partial"))) {
        cr_assert_fail("a part reads as whole:\n%s", text.bytes);
    }
    return decoded;
}

static void assert_round_trip(Buffer file) {
    cr_assert_eq(decode(file.bytes, file.size), DECODED_WHOLE, "%s", problem);
    Buffer again = encoded(&copy);
    cr_assert(again.size == file.size && memcmp(again.bytes, file.bytes, file.size) == 0);
}

Test(snapshot_file, round_trips) {
    assert_round_trip(encoded(&example));
    example_fill();
    assert_round_trip(encoded(&example));
    const char *text = example_text((TextStyle){0});
    example = copy;
    cr_assert_str_eq(example_text((TextStyle){0}), text);
}

// If this fails, a row's layout has changed: see "Changing the format" in docs/snapshot-format.md.
Test(snapshot_file, reads_the_sample_of_version_1) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/samples/version-1.snapshot", dirname((char[]){__FILE__}));
    FILE *stream = fopen(path, "rb");
    cr_assert_not_null(stream, "%s", path);
    Buffer file = example_buffer();
    buffer_reserve(&file, 64 * KIB);
    file.size = fread(file.bytes, 1, 64 * KIB, stream);
    fclose(stream);
    cr_assert_eq(decode(file.bytes, file.size), DECODED_WHOLE, "%s", problem);
    example = copy;
    const char *text = example_text((TextStyle){0});
    EXPECT_HAS(text, "error: overflow size=24 offset=24 extent=1 count=1 pid=412");
    EXPECT_HAS(text, "40 bytes in 1 block from parse app.c:7");
    EXPECT_HAS(text, "held by the global cache+7");
    EXPECT_HAS(text, "lost=40/1 indirect=0/0 possible=0/0 reachable=8628608/10001 errors=1");
}

Test(snapshot_file, a_cut_anywhere_is_called_truncation) {
    example_fill();
    Buffer file = encoded(&example);
    for (size_t size = 1; size < file.size; size += 13) {
        Decoded decoded = decode(file.bytes, size);
        cr_assert(decoded != DECODED_WHOLE && strstr(problem, "truncated"), "at %zu", size);
        cr_assert(size < KIB || copy.process.leaks[LEAK_LOST].bytes == 40, "at %zu", size);
    }
}

Test(snapshot_file, a_changed_byte_is_noticed_and_the_totals_survive) {
    example_fill();
    Buffer file = encoded(&example);
    for (size_t at = 16; at < file.size; at += 11) {
        file.bytes[at] ^= 0x40;
        Decoded decoded = decode(file.bytes, file.size);
        file.bytes[at] ^= 0x40;
        if (decoded == DECODED_WHOLE) { // padding
            Buffer again = encoded(&copy);
            cr_assert(memcmp(again.bytes, file.bytes, file.size) == 0, "at %zu", at);
        } else {
            cr_assert(decoded == DECODED_PART && strstr(problem, "damaged"), "at %zu", at);
            cr_assert_eq(copy.process.leaks[LEAK_LOST].bytes, 40);
        }
    }
}

Test(snapshot_file, rows_after_a_damaged_chunk_keep_their_places) {
    SnapshotSite *sites = snapshot_add_sites(&example, 2000);
    for (size_t i = 0; i < 2000; i++) {
        sites[i].id = i + 1;
    }
    Buffer file = encoded(&example);
    memset(file.bytes + file.size / 2, 0, 70 * KIB);
    cr_assert_eq(decode(file.bytes, file.size), DECODED_PART);
    cr_assert(copy.sites.rows[1].id == 1 && copy.sites.rows[2000].id == 2000);
    cr_assert_eq(copy.sites.rows[1100].id, 0);
}

Test(snapshot_file, indexes_out_of_range_are_blanked) {
    example_fill();
    example.sites.rows[1].first_frame = UINT32_MAX;
    example.holders.rows[1].parent = 3;
    example.errors.rows[0].kind = ERROR_KINDS;
    Buffer file = encoded(&example);
    cr_assert_eq(decode(file.bytes, file.size), DECODED_PART);
    cr_assert(copy.sites.rows[1].frame_count == 0 && copy.holders.rows[1].parent == 0);
    cr_assert_lt(copy.errors.rows[0].kind, ERROR_KINDS);
}

Test(snapshot_file, an_unmeasured_run_stays_so_without_its_text) {
    example.process.unmeasured_reason = 1000000;
    Buffer file = encoded(&example);
    cr_assert_eq(decode(file.bytes, file.size), DECODED_PART);
    cr_assert_neq(copy.process.unmeasured_reason, 0);
}

Test(snapshot_file, other_files_are_named) {
    cr_assert(decode("", 0) == DECODED_NOTHING && strstr(problem, "empty"));
    cr_assert(decode("summary:", 8) == DECODED_NOTHING && strstr(problem, "not a Puddle snapshot"));
    Buffer file = encoded(&example);
    file.bytes[8]++;
    cr_assert(decode(file.bytes, file.size) == DECODED_PART && strstr(problem, "newer"));
    file.bytes[12]++;
    cr_assert(decode(file.bytes, file.size) == DECODED_NOTHING && strstr(problem, "newer"));
}

// Written from docs/snapshot-format.md, for sizes that are a multiple of 8.
static uint64_t documented_checksum(const uint64_t *words, size_t count) {
    uint64_t sum = 1;
    for (size_t i = 0; i <= count; i++) {
        sum = (sum << 23) + (sum >> 41);
        sum = (sum ^ (i < count ? words[i] : 0)) * 0x9E3779B97F4A7C15;
    }
    return sum;
}

static void append_chunk(Buffer *file, const char *table, const uint64_t rows[4]) {
    uint64_t header[5] = {0, (uint64_t)16 << 32, (uint64_t)2 << 32, documented_checksum(rows, 4)};
    memcpy(header, table, strlen(table) + 1);
    header[4] = documented_checksum(header, 4);
    buffer_append(file, header, sizeof header);
    buffer_append(file, rows, 4 * sizeof *rows);
}

Test(snapshot_file, a_later_versions_fields_and_tables_are_passed_over) {
    Buffer file = encoded(&example);
    file.bytes[8]++;
    append_chunk(&file, "future", (uint64_t[]){1, 2, 3, 4});
    append_chunk(&file, "modules",
                 (uint64_t[]){0, UINT64_MAX << 32, example.process.command, UINT64_MAX << 32});
    cr_assert(decode(file.bytes, file.size) == DECODED_PART && strstr(problem, "newer"));
    cr_assert_str_eq(snapshot_text(&copy, copy.modules.rows[1].path), "./app input.txt");
}
