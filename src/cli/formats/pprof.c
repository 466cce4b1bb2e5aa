// A heap profile for pprof. Protocol buffers that follow one another read as one, with their lists
// joined, so each string, location and sample is written as a Profile of its own as it comes up.
#include <string.h>

#include "base/numbers.h"
#include "cli/formats/formats.h"
#include "cli/formats/growth.h"
#include "cli/formats/gzip_stream.h"
#include "cli/formats/labels.h"
#include "profile.pb-c.h"
#include "snapshot/vocabulary_names.h"
#include "text/text.h"

// pprof merges two mappings only if they have one size, so all get the same.
#define MAPPING_SIZE ((uint64_t)1 << 40)

// Profiles merge only if their types agree, and a value cannot be "unknown". So every profile has
// the four usual types, and the last only when it is the measure asked for.
enum { TYPE_CALLS, TYPE_ALLOCATED, TYPE_LIVE_BLOCKS, TYPE_LIVE, TYPE_ASKED, TYPE_LIMIT };

static const struct {
    const char *name;
    size_t position;
} TYPES[MEASURE_KINDS] = {
    [MEASURE_CALLS] = {"alloc_objects", TYPE_CALLS},
    [MEASURE_ALLOCATED] = {"alloc_space", TYPE_ALLOCATED},
    [MEASURE_LIVE] = {"inuse_space", TYPE_LIVE},
    [MEASURE_LOST] = {"lost_space", TYPE_ASKED},
    [MEASURE_MAPPED] = {"mapped_space", TYPE_ASKED},
    [MEASURE_PEAK] = {"peak_space", TYPE_ASKED},
    [MEASURE_TEMPORARY] = {"temporary_objects", TYPE_ASKED},
};

// A snapshot, and what its rows have become in the profile; 0 until they are written.
typedef struct {
    const Snapshot *snapshot;
    uint64_t *locations; // by frame
    uint64_t *mappings;  // by module
} Source;

typedef struct {
    Output output;
    GzipStream gzip;
    Buffer packed; // waits for the compressor, which is slow on small pieces
    const FormatInput *input;
    size_t type_count;
    int64_t string_count;
    int64_t mark_key;
    uint64_t last_id; // of mappings, locations and functions alike
    Source before;
    Source after;
} Writer;

static void compress_packed(Writer *writer) {
    gzip_write(&writer->gzip, writer->packed.bytes, writer->packed.size);
    writer->packed.size = 0;
}

static void emit(Writer *writer, const Pprof__Profile *part) {
    Buffer *packed = &writer->packed;
    if (buffer_reserve(packed, pprof__profile__get_packed_size(part))) {
        packed->size += pprof__profile__pack(part, (uint8_t *)packed->bytes + packed->size);
    }
    if (packed->size >= 64 * KIB) {
        compress_packed(writer);
    }
}

// Adds one item to one of the profile's lists.
#define EMIT_ITEM(writer, list, item)                                                              \
    do {                                                                                           \
        typeof(item) only = (item);                                                                \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        part.n_##list = 1;                                                                         \
        part.list = &only;                                                                         \
        emit(writer, &part);                                                                       \
    } while (0)

static int64_t add_scratch_string(Writer *writer) {
    EMIT_ITEM(writer, string_table, (char *)output_scratch_text(&writer->output));
    return writer->string_count++;
}

static int64_t add_string(Writer *writer, const char *text) {
    if (text[0] == '\0' && writer->string_count != 0) {
        return 0;
    }
    label_text(output_scratch(&writer->output), text, "");
    return add_scratch_string(writer);
}

static uint64_t mapping_of(Writer *writer, const Source *source, size_t module) {
    if (module != 0 && source->mappings[module] == 0) {
        const Snapshot *snapshot = source->snapshot;
        const SnapshotModule *row = &snapshot->modules.rows[module];
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = source->mappings[module] = ++writer->last_id;
        mapping.memory_limit = MAPPING_SIZE;
        mapping.filename = add_string(writer, snapshot_text(snapshot, row->path));
        mapping.build_id = add_string(writer, snapshot_text(snapshot, row->build_id));
        // Otherwise pprof takes names from whatever file has that path on the reader's machine.
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        EMIT_ITEM(writer, mapping, &mapping);
    }
    return source->mappings[module];
}

// The function's name is in the scratch buffer. It has no system name unless that differs, since
// pprof strips the arguments and templates from a name that equals its system name.
static uint64_t add_function(Writer *writer, const char *system_name, const char *file) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = ++writer->last_id;
    function.name = add_scratch_string(writer);
    function.system_name = add_string(writer, system_name);
    function.filename = add_string(writer, file);
    EMIT_ITEM(writer, function, &function);
    return function.id;
}

static uint64_t add_location(Writer *writer, uint64_t mapping, uint64_t address,
                             Pprof__Line **lines, size_t line_count) {
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = ++writer->last_id;
    location.mapping_id = mapping;
    location.address = address;
    location.line = lines;
    location.n_line = line_count;
    EMIT_ITEM(writer, location, &location);
    return location.id;
}

static uint64_t location_of(Writer *writer, const Source *source, uint32_t frame_index) {
    if (source->locations[frame_index] != 0) {
        return source->locations[frame_index];
    }
    const Snapshot *snapshot = source->snapshot;
    const SnapshotFrame *frame = &snapshot->frames.rows[frame_index];
    size_t count = frame_function_count(frame);
    Pprof__Line *lines = arena_take(&writer->output.arena, count, sizeof(Pprof__Line));
    Pprof__Line **list = arena_take(&writer->output.arena, count, sizeof(Pprof__Line *));
    if (lines == NULL || list == NULL) {
        return 0;
    }
    for (size_t number = 0; number < count; number++) {
        const SnapshotSymbol *symbol = frame_function(snapshot, frame, number);
        list[number] = &lines[number];
        pprof__line__init(&lines[number]);
        label_function(output_scratch(&writer->output), snapshot, frame, number, "");
        lines[number].function_id =
            add_function(writer, snapshot_text(snapshot, symbol->linkage_name),
                         snapshot_text(snapshot, symbol->file));
        lines[number].line = symbol->line;
    }
    uint64_t mapping = mapping_of(writer, source, frame->module);
    return source->locations[frame_index] =
               add_location(writer, mapping, frame->offset, list, count);
}

// A location that is no place in the program, named by the scratch buffer.
static uint64_t add_heading(Writer *writer) {
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = add_function(writer, "", "");
    return add_location(writer, 0, 0, &(Pprof__Line *){&line}, 1);
}

static size_t list_locations(Writer *writer, const Source *source, const SnapshotSite *site,
                             uint64_t locations[DEPTH_LIMIT + 1]) {
    ShownStack stack = shown_stack(source->snapshot, site);
    size_t count = 0;
    for (; count < MIN(stack.count, DEPTH_LIMIT); count++) {
        locations[count] = location_of(writer, source, stack.frames[count]);
    }
    if (count == 0) { // pprof would drop the sample
        buffer_append_text(output_scratch(&writer->output), call_name(site->call));
        locations[count++] = add_heading(writer);
    }
    if (writer->input->group_by_mark) {
        label_mark(output_scratch(&writer->output), source->snapshot, site, "");
        locations[count++] = add_heading(writer);
    }
    return count;
}

// A profile of a program with its own malloc has its mappings, and no zeros for the usual types.
static bool has_heap(const FormatInput *input) {
    return measure_missing_reason(input->snapshot, MEASURE_LIVE) == NULL &&
           (input->before == NULL || measure_missing_reason(input->before, MEASURE_LIVE) == NULL);
}

static void add_sample(Writer *writer, const SiteGrowth *growth) {
    const FormatInput *input = writer->input;
    int64_t values[TYPE_LIMIT] = {[TYPE_LIVE_BLOCKS] = growth->blocks};
    bool is_zero = growth->blocks == 0;
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        size_t position = TYPES[measure].position;
        if (position != TYPE_ASKED || measure == input->measure) {
            values[position] = growth_of_measure(growth, input->before, input->snapshot, measure);
            is_zero &= values[position] == 0;
        }
    }
    if (is_zero) {
        return;
    }
    const Source *source = growth->after != 0 ? &writer->after : &writer->before;
    const SnapshotSite *site =
        &source->snapshot->sites.rows[growth->after != 0 ? growth->after : growth->before];
    uint64_t locations[DEPTH_LIMIT + 1];
    Pprof__Label mark = PPROF__LABEL__INIT;
    mark.key = writer->mark_key;
    mark.str = add_string(writer, snapshot_text(source->snapshot, site->mark));
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = list_locations(writer, source, site, locations);
    sample.location_id = locations;
    sample.n_value = writer->type_count;
    sample.value = values + (has_heap(input) ? 0 : TYPE_ASKED);
    Pprof__Label basis = PPROF__LABEL__INIT;
    Pprof__Label *labels[2];
    sample.label = labels;
    if (mark.str != 0) {
        labels[sample.n_label++] = &mark;
    }
    if (site->basis == BASIS_ESTIMATE) {
        basis.key = add_string(writer, "figures");
        basis.str = add_string(writer, "estimate");
        labels[sample.n_label++] = &basis;
    }
    EMIT_ITEM(writer, sample, &sample);
}

static Pprof__ValueType value_type(Writer *writer, const char *name, bool is_bytes) {
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = add_string(writer, name);
    type.unit = add_string(writer, is_bytes ? "bytes" : "count");
    return type;
}

static void add_type(Writer *writer, const char *name, bool is_bytes) {
    Pprof__ValueType type = value_type(writer, name, is_bytes);
    EMIT_ITEM(writer, sample_type, &type);
    writer->type_count++;
}

static void add_header(Writer *writer) {
    const Snapshot *snapshot = writer->input->snapshot;
    Measure measure = writer->input->measure;
    add_string(writer, "");
    writer->mark_key = add_string(writer, "mark");
    if (has_heap(writer->input)) {
        add_type(writer, TYPES[MEASURE_CALLS].name, false);
        add_type(writer, TYPES[MEASURE_ALLOCATED].name, true);
        add_type(writer, "inuse_objects", false);
        add_type(writer, TYPES[MEASURE_LIVE].name, true);
    }
    if (TYPES[measure].position == TYPE_ASKED) {
        add_type(writer, TYPES[measure].name, measure_is_bytes(measure));
    }

    Pprof__ValueType period_type = value_type(writer, "space", true);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.period_type = &period_type;
    header.period = 1;
    header.time_nanos = (int64_t)snapshot->process.started_at;
    header.duration_nanos = (int64_t)snapshot->process.duration;
    header.default_sample_type = add_string(writer, TYPES[measure].name);
    text_verdict(output_scratch(&writer->output), snapshot);
    header.comment = &(int64_t){add_scratch_string(writer)};
    header.n_comment = 1;
    emit(writer, &header);
}

// pprof takes the first mapping for the program's.
static void add_program_mapping(Writer *writer) {
    const Snapshot *snapshot = writer->input->snapshot;
    const char *program = snapshot_text(snapshot, snapshot->process.program);
    for (size_t module = 1; module < snapshot->modules.count; module++) {
        const char *name =
            path_base_name(snapshot_text(snapshot, snapshot->modules.rows[module].path));
        if (strcmp(name, program) == 0 || strstr(name, ".so") == NULL) {
            mapping_of(writer, &writer->after, module);
            return;
        }
    }
}

static bool open_source(Source *source, Arena *arena, const Snapshot *snapshot) {
    source->snapshot = snapshot;
    source->locations = arena_take(arena, snapshot->frames.count, sizeof(uint64_t));
    source->mappings = arena_take(arena, snapshot->modules.count, sizeof(uint64_t));
    return source->locations != NULL && source->mappings != NULL;
}

bool format_pprof(FILE *out, const FormatInput *input) {
    Writer writer = {.input = input};
    output_start(&writer.output, out);
    Arena *arena = writer.packed.arena = &writer.output.arena;
    Growth growth;
    if (open_source(&writer.after, arena, input->snapshot) &&
        open_source(&writer.before, arena, input->before ? input->before : input->snapshot) &&
        growth_match(&growth, arena, input->before, input->snapshot)) {
        gzip_start(&writer.gzip, &writer.output);
        add_header(&writer);
        add_program_mapping(&writer);
        for (size_t i = 0; i < growth.count; i++) {
            add_sample(&writer, &growth.sites[i]);
        }
        compress_packed(&writer);
        gzip_finish(&writer.gzip);
    }
    return output_finish(&writer.output);
}
