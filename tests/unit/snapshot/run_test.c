#include "example.h"

#include "base/compiler.h"
#include "snapshot/roll_call.h"
#include "snapshot/secrets.h"

Test(secrets, are_masked_and_nothing_else_is) {
    static const struct {
        char *arguments[5];
        const char *shown;
    } cases[] = {
        {{"db", "--password=a b", "x"}, "db --password=*** x"},
        {{"db", "--Auth-Token", "a", "x"}, "db --Auth-Token *** x"},
        {{"db", "--no-password", "--host=h"}, "db --no-password --host=h"},
        {{"env", "AWS_SECRET_ACCESS_KEY=a", "x"}, "env AWS_SECRET_ACCESS_KEY=*** x"},
        {{"java", "-Ddb.apiKey=a"}, "java -Ddb.apiKey=***"},
        {{"redis", "--requirepass", "a"}, "redis --requirepass ***"},
        {{"sh", "-c", "db --key 'a b' --secret=c go"}, "sh -c db --key *** --secret=*** go"},
        {{"get", "https://me:a/b@c@host/x"}, "get https://me:***@host/x"},
        {{"get", "https://abc@host/x"}, "get https://***@host/x"},
        {{"get", "https://host/?id=1&token=a"}, "get https://host/?id=1&token=***"},
        {{"get", "-H", "Authorization: Bearer a"}, "get -H Authorization: ***"},
        {{"get", "-d", "{\"password\": \"a\"}"}, "get -d {\"password\": ***"},
        {{"get", "https://host/@me", "--keyboard=us", "key"},
         "get https://host/@me --keyboard=us key"},
        {{"cat", "/etc/passwd", "x"}, "cat /etc/passwd x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char shown[100];
        secrets_join_masked(shown, sizeof shown, cases[i].arguments);
        cr_expect_str_eq(shown, cases[i].shown);
    }
}

typedef struct {
    EventKind kind;
    uint32_t pid;
    uint64_t time;
    char *program;
    char *reason;
    uint16_t detail;
} Word;

static void append_name(const RollEntry *entry, void *names) {
    buffer_format(names, "%s ", entry->program);
}

Test(roll_call, names_the_processes_of_concern_in_any_order_of_arrival) {
    static const Word words[] = {
        {EVENT_BEGAN, 1, 11, "early", "", 0}, // before its parent has said that it is coming
        {EVENT_EXPECTED, 1, 10, "early", "", 0},
        {EVENT_ENDED, 1, 11, "early", "", ENDED_WELL},
        {EVENT_EXPECTED, 2, 20, "absent", "", 0},
        {EVENT_EXPECTED, 2, 30, "same-pid-later", "", 0},
        {EVENT_BEGAN, 2, 31, "same-pid-later", "", EVENT_IS_LEFT_OUT},
        {EVENT_EXPECTED, 3, 20, "static", "it is static", 0},
        {EVENT_BEGAN, 3, 21, "after-static", "", EVENT_IS_LEFT_OUT},
        {EVENT_FORKED, 4, 20, "killed", "", 0},
        {EVENT_EXPECTED, 4, 21, "refused", "", 0},
        {EVENT_ENDED, 4, 20, "killed", "", ENDED_WELL},
        {EVENT_RESUMED, 4, 20, "killed", "", 0},
        {EVENT_CALLED_OFF, 4, 21, "", "", 0},
        {EVENT_ENDED, 5, 20, "leaky", "", ENDED_WITH_FINDINGS},
    };
    Buffer file = example_buffer();
    for (const Word *word = words; word < words + COUNT_OF(words); word++) {
        NamedEvent named = {.event = {.time = word->time,
                                      .pid = word->pid,
                                      .kind = (uint16_t)word->kind,
                                      .detail = word->detail}};
        buffer_append(&file, &named, named_event_fill(&named, word->program, word->reason));
    }
    RollCall roll = {.arena = &example_arena};
    Buffer names = example_buffer();
    cr_assert(roll_call_add_all(&roll, file.bytes, file.size));
    cr_assert(roll_call_each_concern(&roll, append_name, &names));
    cr_assert_str_eq(names.bytes, "absent static killed leaky ");
    cr_assert_not(roll_call_add_all(&roll, file.bytes, file.size - 1));
}
