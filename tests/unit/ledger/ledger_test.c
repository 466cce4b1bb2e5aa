#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger/counts.h"
#include "ledger/errors.h"
#include "ledger/odd_calls.h"
#include "ledger/packed_stack.h"
#include "ledger/sites.h"
#include "ledger/timeline.h"

static char folder[] = "/tmp/puddle-test-XXXXXX";

static const char *shared_path = "ledger";
static size_t last_position = SIZE_MAX; // that the file has room for

static bool share(char *chunk, size_t left, size_t used, size_t position) {
    int file = open(shared_path, O_RDWR | O_CREAT, 0600);
    off_t offset = (off_t)(position * LEDGER_CHUNK_SIZE);
    bool is_shared =
        position <= last_position && ftruncate(file, offset + (off_t)LEDGER_CHUNK_SIZE) == 0 &&
        pwrite(file, chunk + left, used - left, offset + (off_t)left) == (ssize_t)(used - left) &&
        mmap(chunk + left, LEDGER_CHUNK_SIZE - left, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             file, offset + (off_t)left) == chunk + left;
    close(file);
    return is_shared;
}

static bool guards_nothing(uint32_t) {
    return false;
}

static void start(void) {
    cr_assert_eq(chdir(mkdtemp(folder)), 0);
    cr_assert(ledger_start(share) && ledger_sites_start() && tallies_start(guards_nothing));
}

static void finish(void) {
    unlink("ledger");
    unlink("child");
    rmdir(folder);
}

TestSuite(ledger, .init = start, .fini = finish);

// Reads a ledger's file as another process would.
static const LedgerView *view_of(const char *path) {
    static LedgerView view;
    int descriptor = open(path, O_RDONLY);
    struct stat status;
    CHECK(fstat(descriptor, &status) == 0);
    char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    view.header = (LedgerHeader *)bytes;
    CHECK((size_t)status.st_size >= (view.header->chunk_count + 1) * LEDGER_CHUNK_SIZE);
    size_t numbers[LEDGER_TABLES];
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        numbers[table] = view.header->first_chunks[table];
        view.firsts[table] = (uint32_t)(numbers[table] * ledger_rows_per_chunk(table));
        view.counts[table] = view.header->counts[table];
    }
    for (size_t i = 0; i < view.header->chunk_count; i++) {
        LedgerTable table = view.header->chunk_tables[i];
        view.chunks[numbers[table]++][table] = bytes + (i + 1) * LEDGER_CHUNK_SIZE;
    }
    return &view;
}

static uint32_t numbered_site(size_t number) {
    uint32_t module = ledger_module("/bin/program", "abcd");
    uint32_t frames[DEPTH_LIMIT];
    size_t count = 1 + number % DEPTH_LIMIT;
    for (size_t i = 0; i < count; i++) {
        frames[i] = ledger_frame(module, number + i);
    }
    return ledger_site(&(SiteKey){.frames = frames, .frame_count = count}, NULL);
}

static void check_site(const LedgerView *view, uint32_t index, size_t number) {
    PackedStack stack = packed_stack_open(view, ledger_row_in(view, TABLE_SITES, index));
    CHECK(stack.frame_count == 1 + number % DEPTH_LIMIT);
    for (size_t i = 0; i < stack.frame_count; i++) {
        const LedgerFrame *frame =
            ledger_row_in(view, TABLE_FRAMES, packed_stack_next_frame(&stack));
        CHECK(frame->offset == number + i);
    }
}

static uint32_t sites_by_thread[TEST_THREADS][6000];

static void *add_sites(void *number) {
    for (size_t i = 0; i < steps(COUNT_OF(*sites_by_thread)); i++) {
        sites_by_thread[(uintptr_t)number][i] = numbered_site(i);
    }
    return NULL;
}

Test(ledger, threads_agree_on_sites_which_the_file_shows) {
    run_on_threads(add_sites);
    size_t count = steps(COUNT_OF(*sites_by_thread));
    const LedgerView *view = view_of("ledger");
    cr_assert_eq(view->header->counts[TABLE_SITES], view->header->stackless_site + 1 + count);
    for (size_t i = 0; i < count; i++) {
        check_site(view, sites_by_thread[0][i], i);
    }
    for (size_t thread = 1; thread < TEST_THREADS; thread++) {
        cr_assert_arr_eq(sites_by_thread[thread], sites_by_thread[0], sizeof *sites_by_thread);
    }
}

static uint64_t identity(const char *path, const char *build_id, const char *mark) {
    uint32_t frame = ledger_frame(ledger_module(path, build_id), 100);
    SiteKey key = {.frames = &frame, .frame_count = 1, .mark = ledger_text(mark)};
    return ledger_site_id(ledger_site(&key, NULL));
}

Test(ledger, a_site_is_identified_by_build_id_and_mark) {
    cr_expect_eq(identity("/a", "01", ""), identity("/moved", "01", ""));
    cr_expect_neq(identity("/a", "01", ""), identity("/a", "02", ""));
    cr_expect_neq(identity("/a", "01", ""), identity("/a", "01", "Class/method"));
    cr_expect_neq(identity("/a", "", ""), identity("/b", "", ""));
}

Test(ledger, long_text_is_cut_and_stored_once) {
    static char text[2 * LEDGER_TEXT_LIMIT];
    for (int letter = 'a'; letter <= 'z'; letter++) {
        memset(text, letter, sizeof text - 1);
        TextId id = ledger_text(text);
        cr_assert_eq(ledger_text(text), id);
        cr_assert_eq(strlen(ledger_text_at(id)), LEDGER_TEXT_LIMIT);
        cr_assert(is_filled(ledger_text_at(id), LEDGER_TEXT_LIMIT, letter));
    }
}

Test(ledger, carries_on_in_memory_when_its_file_cannot_grow) {
    uint32_t chunks = ledger.header->chunk_count;
    last_position = chunks;
    for (size_t i = 0; i < 600; i++) {
        check_site(&ledger, numbered_site(i), i);
    }
    cr_assert_eq(view_of("ledger")->header->chunk_count, chunks);
}

Test(ledger, stacks_share_their_outer_frames_and_read_back_whole) {
    uint32_t frames[DEPTH_LIMIT] = {0};
    const size_t count = steps(20000);
    for (size_t step = 0; step < count; step++) {
        for (size_t i = random_below(6); i-- > 0;) {
            frames[i] = (uint32_t)random_size(24);
        }
        SiteKey key = {frames, 64, .mark = (TextId)random_below(2) * 300, .pool = step % 3 == 0};
        PackedStack stack = packed_stack_open(&ledger, ledger_site_at(ledger_site(&key, NULL)));
        CHECK(stack.frame_count == 64 && stack.mark == key.mark && stack.pool == key.pool);
        for (size_t i = 0; i < stack.frame_count; i++) {
            CHECK(packed_stack_next_frame(&stack) == frames[i]);
        }
    }
    cr_assert_lt(ledger.counts[TABLE_STACKS], count * 24);
}

#define PARENT_SITES 9000

// Returns whether the child's file has its own error, with a stack from the parent's first chunk.
static bool be_fork_child(LedgerSharer *sharer, uint32_t inherited) {
    shared_path = "child";
    ledger_detach(sharer, FORK_COUNTS_AFRESH);
    ledger_start_own_counts();
    CHECK(ledger_sites_start() && tallies_start(guards_nothing));
    check_site(&ledger, inherited, 7);
    bool is_new;
    uint32_t row = ledger_count_error(&(ErrorRow){.allocated_at = inherited}, &is_new);
    const LedgerView *view = sharer != NULL ? view_of("child") : &ledger;
    check_site(view, ((ErrorRow *)ledger_row_in(view, TABLE_ERRORS, row))->allocated_at, 7);
    CHECK(sharer == NULL || view->firsts[TABLE_SITES] > PARENT_SITES / 2);
    return is_new && ledger_error_total() == 1;
}

Test(ledger, a_fork_child_writes_only_to_its_own_and_copies_no_full_chunk_of_sites) {
    uint32_t inherited = numbered_site(7);
    for (uint32_t frame = 1; frame < PARENT_SITES; frame++) {
        ledger_site(&(SiteKey){.frames = &frame, .frame_count = 1}, NULL);
    }
    bool is_new;
    ledger_count_error(&(ErrorRow){.allocated_at = inherited}, &is_new);
    uint32_t site_count = ledger.counts[TABLE_SITES];
    LedgerSharer *sharers[] = {NULL, share};
    for (size_t i = 0; i < COUNT_OF(sharers); i++) {
        if (fork() == 0) {
            _exit(be_fork_child(sharers[i], inherited) ? 0 : 1);
        }
        int status;
        cr_assert(wait(&status) > 0 && status == 0);
    }
    cr_assert(ledger.header->counts[TABLE_SITES] == site_count && !ledger.header->is_fork);
    cr_assert_eq(ledger_site_at(site_count)->stack, 0);
    cr_assert_eq(ledger_error_total(), 1);
}

#define SHARED_SITES 500
#define ROUNDS 8

static ThreadTallies tallies_by_thread[TEST_THREADS];

static void *count_at_every_site(void *number) {
    ThreadTallies *mine = &tallies_by_thread[(uintptr_t)number];
    LedgerThread *thread = counts_add_thread();
    for (size_t step = 0; step < (size_t)ROUNDS * SHARED_SITES; step++) {
        uint32_t frame = (uint32_t)(step % SHARED_SITES);
        uint32_t site = ledger_site(&(SiteKey){.frames = &frame, .frame_count = 1}, mine);
        Tally *tally = tally_at(tally_for_site(mine, site));
        tally_add_allocation(tally, thread, 10);
        tally_add_free(tally, thread, 4, true);
    }
    return NULL;
}

Test(ledger, threads_share_the_tallies_of_quiet_sites_and_lose_no_count) {
    for (size_t i = 0; i < TEST_THREADS; i++) {
        tallies_open(&tallies_by_thread[i]);
    }
    run_on_threads(count_at_every_site);
    static uint64_t live[SHARED_SITES + 2];
    for (uint32_t index = 1; index < ledger.counts[TABLE_TALLIES]; index++) {
        const Tally *tally = tally_at(index);
        CHECK(tally->allocations == tally->frees && tally->temporary == tally->frees);
        live[tally->site] += tally->allocated - tally->freed;
    }
    for (size_t site = 2; site < COUNT_OF(live); site++) {
        CHECK(live[site] == (uint64_t)6 * ROUNDS * TEST_THREADS);
    }
    cr_assert_leq(ledger.counts[TABLE_TALLIES],
                  2 + 2 * SHARED_SITES +
                      TEST_THREADS * ROUNDS * SHARED_SITES / SHARED_USES_PER_TALLY);
}

Test(ledger, a_busy_site_gives_each_thread_a_tally_of_its_own) {
    ThreadTallies first;
    ThreadTallies second;
    tallies_open(&first);
    tallies_open(&second);
    LedgerThread *thread = counts_add_thread();
    uint32_t site = ledger_site(&(SiteKey){.call = CALL_NEW}, &first);
    uint32_t theirs = tally_for_site(&first, site);
    cr_assert(!tally_is_shared(tally_at(theirs)));
    cr_assert(tally_is_shared(tally_for_remote_free(&second, thread, theirs)));
    for (size_t i = 0; i < SHARED_USES_PER_TALLY; i++) {
        tally_for_remote_free(&second, thread, theirs);
    }
    Tally *own = tally_for_remote_free(&second, thread, theirs);
    cr_assert(!tally_is_shared(own) && own != tally_at(theirs) && own->site == site);
    cr_assert_eq(tally_at(tally_for_site(&second, site)), own);
}

Test(ledger, errors_share_a_row_per_site_and_are_all_counted) {
    bool is_new;
    ErrorRow error = {.kind = ERROR_OVERFLOW, .allocated_at = 5, .found_at = 6};
    uint32_t row = ledger_count_error(&error, &is_new);
    error.found_at = 7;
    cr_assert(ledger_count_error(&error, &is_new) == row && !is_new);
    error.kind = ERROR_DOUBLE_FREE;
    for (error.found_at = 1; error.found_at <= 2 * ERROR_ROW_LIMIT; error.found_at++) {
        ledger_count_error(&error, &is_new);
        CHECK(is_new || error.found_at > ERROR_ROW_LIMIT - 2);
    }
    cr_assert_leq(ledger.counts[TABLE_ERRORS], ERROR_ROW_LIMIT + 1);
    error.kind = ERROR_INVALID_FREE;
    cr_assert(ledger_count_error(&error, &is_new) != 0 && is_new, "a new kind always gets a row");
    cr_assert_eq(ledger_error_total(), 2 * ERROR_ROW_LIMIT + 3);
}

#define SITES 20

static Tally *tally_of(ThreadTallies *mine, uint32_t frame) {
    SiteKey key = {.frames = &frame, .frame_count = 1};
    return tally_at(tally_for_site(mine, ledger_site(&key, mine)));
}

Test(ledger, one_threads_peak_and_each_sites_share_of_it_are_exact) {
    LedgerThread *thread = counts_add_thread();
    counts_thread_arrives(thread, 1);
    ThreadTallies mine;
    tallies_open(&mine);
    static size_t sizes[50 * SITES];
    uint64_t live[SITES] = {0};
    uint64_t at_peak[SITES] = {0};
    uint64_t total = 0;
    uint64_t peak = 0;
    for (size_t step = 0; step < steps(100000); step++) {
        size_t block = random_below(COUNT_OF(sizes));
        Tally *tally = tally_of(&mine, (uint32_t)(block % SITES));
        uint64_t change = -sizes[block];
        if (sizes[block] == 0) {
            change = sizes[block] = random_size(18) + 1;
            tally_add_allocation(tally, thread, sizes[block]);
        } else {
            counts_settle_if_due(thread);
            tally_add_free(tally, thread, sizes[block], false);
            sizes[block] = 0;
        }
        live[block % SITES] += change;
        total += change;
        if (total > peak) {
            peak = total;
            memcpy(at_peak, live, sizeof live);
        }
    }
    counts_settle(thread);
    cr_assert_eq(ledger.header->peak, peak);
    cr_assert_eq(ledger_totals().live.bytes, total);
    for (uint32_t site = 0; site < SITES; site++) {
        Tally *tally = tally_of(&mine, site);
        tally_touch(tally);
        cr_assert_eq(tally->at_peak, at_peak[site]);
    }
}

Test(ledger, the_busiest_of_ended_threads_are_kept) {
    LedgerThread *row = counts_add_thread();
    for (int id = 1; id <= 100; id++) {
        counts_thread_arrives(row, id);
        for (int i = 0; i < id; i++) {
            counts_add_allocation(row, 10);
        }
        counts_thread_leaves(row);
    }
    cr_assert(ledger.header->thread_total == 100 && row->allocations == 5050);
    for (size_t i = 0; i < LEDGER_ENDED_LIMIT; i++) {
        const ThreadRow *ended = &ledger.header->ended[i];
        cr_assert(ended->id > 100 - LEDGER_ENDED_LIMIT && ended->allocations == ended->id);
    }
}

Test(ledger, the_timeline_stays_bounded_and_tells_growing_from_large) {
    LedgerThread *thread = counts_add_thread();
    ThreadTallies mine;
    tallies_open(&mine);
    uint32_t large = numbered_site(1);
    uint32_t growing = numbered_site(2);
    tally_add_allocation(tally_at(tally_for_site(&mine, large)), thread, GIB);
    for (uint64_t second = 1; second <= 5000; second++) {
        timeline_advance(second * SECOND);
        tally_add_allocation(tally_at(tally_for_site(&mine, growing)), thread, KIB);
    }
    const LedgerHeader *header = ledger.header;
    cr_assert(header->point_count >= LEDGER_POINT_LIMIT / 2);
    cr_assert(header->point_count <= LEDGER_POINT_LIMIT);
    for (const PointRow *point = header->points; point < header->points + header->point_count;
         point++) {
        // A point lies just before its second's allocation, or just after.
        cr_assert_leq(GIB + point->time / SECOND * KIB - point->live, KIB);
        cr_assert(point->sites[0] == large && point->sites[2] == 0);
        cr_assert_eq(point->sites[1], point->live > GIB ? growing : 0);
        cr_assert(point == header->points || point->time - point[-1].time < 500 * SECOND);
    }
    cr_assert_gt(header->points[header->point_count - 1].time, 4500 * SECOND);
    Rise once = ((const LedgerTrend *)ledger_row(TABLE_TRENDS, ledger_site_at(large)->trend))->rise;
    Rise steady =
        ((const LedgerTrend *)ledger_row(TABLE_TRENDS, ledger_site_at(growing)->trend))->rise;
    cr_assert_eq(once.first, once.latest);
    cr_assert_gt(rise_stretch_start(steady.latest), 4000 * SECOND);
    cr_assert_lt(rise_stretch_start(steady.first), 10 * SECOND);
}

Test(ledger, a_rise_keeps_sizes_and_times_in_order_and_nearly_whole) {
    for (uint64_t size = 1; size < (uint64_t)1 << 62; size += size / 3 + 1) {
        uint64_t kept = rise_unpack(rise_pack(size, RISE_SIZE_BITS), RISE_SIZE_BITS);
        cr_assert(kept <= size && size - kept <= size >> RISE_SIZE_BITS);
        cr_assert_lt(rise_pack(size, RISE_SIZE_BITS), 1 << 24);
    }
    for (unsigned stretch = 0; stretch <= UINT8_MAX; stretch++) {
        cr_assert_eq(rise_stretch_at(rise_stretch_start((uint8_t)stretch)), stretch);
    }
}

Test(ledger, named_frames_differ_by_kind_function_file_and_line) {
    uint32_t frames[] = {ledger_named_frame(FRAME_PYTHON, "f", "a.py", 1),
                         ledger_named_frame(FRAME_JIT, "f", "a.py", 1),
                         ledger_named_frame(FRAME_PYTHON, "g", "a.py", 1),
                         ledger_named_frame(FRAME_PYTHON, "f", "b.py", 1),
                         ledger_named_frame(FRAME_PYTHON, "f", "a.py", 2)};
    cr_assert_eq(ledger_named_frame(FRAME_PYTHON, "f", "a.py", 1), frames[0]);
    const LedgerFrame *first = ledger_row(TABLE_FRAMES, frames[0]);
    cr_assert_eq(ledger_frame_module(first), 0);
    for (size_t i = 1; i < COUNT_OF(frames); i++) {
        const LedgerFrame *other = ledger_row(TABLE_FRAMES, frames[i]);
        cr_assert_neq(other->identity, first->identity);
    }
}

Test(ledger, an_odd_call_without_memory_for_its_row_leaves_a_note) {
    OddCallRow call = {.site = ledger.header->stackless_site};
    ledger_text("A text that is already there gives the note's text a chunk and an index.");
    struct rlimit before = run_out_of_memory();
    ledger_count_odd_call(call);
    setrlimit(RLIMIT_AS, &before);
    cr_assert(ledger.counts[TABLE_ERRORS] == 0 && ledger.header->note_count == 1);
    cr_assert_str_eq(ledger_text_at(ledger.header->notes[0]),
                     "There was no room to list every odd call.");

    ledger_count_odd_call(call);
    cr_assert(ledger_odd_call_in(ledger_row(TABLE_ERRORS, 1), &call));
    cr_assert_eq(call.count, 1);
}
