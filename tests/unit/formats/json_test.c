#include <jansson.h>

#include "render.h"

static json_t *document;

static void release_document(void) {
    json_decref(document);
}

TestSuite(json, .init = example_start, .fini = release_document);

static void parse(FormatInput input) {
    json_error_t error;
    document = json_loads(render(format_json, input), JSON_REJECT_DUPLICATES, &error);
    cr_assert_not_null(document, "line %d: %s", error.line, error.text);
}

// The value at a path such as "sites/0/id".
static json_t *at(const char *path) {
    json_t *value = document;
    char *rest = strdupa(path);
    for (const char *step; (step = strsep(&rest, "/")) != NULL;) {
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_get(value, step);
    }
    cr_assert_not_null(value, "nothing at %s", path);
    return value;
}

static void expect_at(const char *path, const char *expected) {
    char *actual = json_dumps(at(path), JSON_ENCODE_ANY | JSON_COMPACT);
    cr_expect_str_eq(actual, expected, "%s is %s, not %s", path, actual, expected);
    free(actual);
}

Test(json, carries_the_model_with_references_that_resolve) {
    example_fill();
    parse(example_input());
    expect_at("version", "1");
    expect_at("outcome", "\"findings\"");
    expect_at("totals/lost_bytes", "40");
    expect_at("sites/0/id", "\"0000000000abc001\"");
    expect_at("sites/0/headline", "\"parse app.c:7\"");
    expect_at("sites/0/stack", "[1,2,3]");
    expect_at("frames/2/symbols/1/name", "\"load\"");
    expect_at("frames/1/module", "1");
    expect_at("modules/1", "{\"path\":\"/lib/libc.so.6\",\"build_id\":null}");
    expect_at("sites/2/holder", "2");
    expect_at("holders/2/parent", "1");
    expect_at("holders/0/root", "\"global\"");
    EXPECT_HAS(json_string_value(at("errors/0/guard_option")), "guard=site/0000000000abc004");
    expect_at("timeline/0/sites", "[\"0000000000abc003\"]");
    expect_at("timeline/0/resident", "null");
    expect_at("advice/0/kind", "\"pool\"");
}

Test(json, without_a_scan_leaks_are_null_and_the_run_is_not_clean) {
    example_blocks("main", LEAK_REACHABLE, 8, 1);
    example.process.scan = SCAN_NONE;
    parse(example_input());
    expect_at("outcome", "\"incomplete\"");
    expect_at("totals/lost_bytes", "null");
    expect_at("sites/0/leaked", "null");
    expect_at("sites/0/reachable_blocks", "null");
    expect_at("sites/0/live_bytes", "8");
    expect_at("missing", "{\"lost\":\"there was no leak scan\"}");
}

Test(json, an_unmeasured_process_has_no_figure) {
    example.process.unmeasured_reason = snapshot_save_text(&example, "it is static");
    example.process.mappings_known = 0;
    parse(example_input());
    expect_at("outcome", "\"unmeasured\"");
    expect_at("sizes", "null");
    expect_at("memory/0/bytes", "null");
    json_t *totals = at("totals");
    for (void *item = json_object_iter(totals); item; item = json_object_iter_next(totals, item)) {
        cr_expect(json_is_null(json_object_iter_value(item)), "%s", json_object_iter_key(item));
    }
}

Test(json, suppressed_blocks_are_not_lost) {
    uint32_t site = example_blocks("main", LEAK_LOST, 8, 1);
    example.sites.rows[site].is_hidden = true;
    parse(example_input());
    expect_at("sites/0/lost_bytes", "0");
    expect_at("sites/0/is_hidden", "true");
}

Test(json, any_bytes_can_be_restored) {
    Buffer original = example_buffer();
    buffer_append_text(&original, "\\x41 \\\\x \\ caf\xc3\xa9 \xc3\\x");
    for (int byte = 1; byte < 256; byte++) {
        buffer_repeat(&original, (char)byte, 1);
    }
    example.process.command = snapshot_save_text(&example, original.bytes);
    parse(example_input());

    const char *text = json_string_value(at("process/command"));
    EXPECT_HAS(text, "caf\xc3\xa9");
    Buffer restored = example_buffer();
    for (; *text != '\0'; text++) {
        char byte = *text;
        if (strncmp(text, "\\x", 2) == 0) {
            byte = (char)strtoul((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += 3;
        }
        buffer_append(&restored, &byte, 1);
    }
    cr_expect_str_eq(restored.bytes, original.bytes);
}

Test(json, a_difference_lists_what_changed) {
    example_blocks("steady", LEAK_REACHABLE, 10, 1);
    example_blocks("gone", LEAK_REACHABLE, 90, 3);
    FormatInput input = example_input();
    input.before = example_set_aside();
    example_blocks("steady", LEAK_REACHABLE, 10, 1);
    parse(input);
    expect_at("growth", "[{\"site\":\"0000000000abc002\",\"bytes\":-90,\"blocks\":-3,"
                        "\"is_new\":false,\"is_gone\":true}]");
    expect_at("before/sites/1/headline", "\"gone app.c:7\"");
}

Test(json, there_is_no_growth_from_a_side_without_sites) {
    example.process.mode = MODE_FAST;
    FormatInput input = example_input();
    input.before = example_set_aside();
    example_blocks("main", LEAK_REACHABLE, 10, 1);
    parse(input);
    expect_at("growth", "null");
}
