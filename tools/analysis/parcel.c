#include "analysis/parcel.h"

#include "store/definitions.h"

GString *parcel_begin(const struct rank_source *source)
{
    GString *parcel = g_string_new(NULL);
    PUT(parcel, source->rank);
    PUT(parcel, source->batches);
    definitions_pack(&source->definitions, parcel);
    return parcel;
}

void parcel_end(GString *parcel, const struct rank_state *state)
{
    PUT(parcel, state->whole.unfinished);
    for (size_t i = 1; i < state->whole.path_count; i++) {
        PUT(parcel, state->whole.paths[i].sums);
        PUT(parcel, state->whole.paths[i].samples);
        PUT(parcel, state->nodes[i]->entry->index);
    }
    parcel_put_landmarks(parcel, state->landmarks);
}

void parcel_free(void *parcel)
{
    g_string_free(parcel, true);
}

void parcel_put_array(GString *parcel, GArray *array)
{
    PUT(parcel, array->len);
    put_bytes(parcel, array->data, (size_t)array->len * g_array_get_element_size(array));
}

void parcel_take_array(const char **at, GArray *array)
{
    unsigned count;
    TAKE(at, count);
    g_array_set_size(array, count);
    take_bytes(at, array->data, (size_t)count * g_array_get_element_size(array));
}

void parcel_put_landmarks(GString *parcel, const struct landmarks *landmarks)
{
    put_bytes(parcel, landmarks, sizeof *landmarks);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        parcel_put_array(parcel, landmarks->batches[table]);
}

void parcel_take_landmarks(const char **at, struct landmarks *landmarks)
{
    GArray *marks[EVENT_TABLE_COUNT];
    memcpy(marks, landmarks->batches, sizeof marks);
    take_bytes(at, landmarks, sizeof *landmarks);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        parcel_take_array(at, landmarks->batches[table] = marks[table]);
}

bool parcel_take_rank(const char **at, struct builder *builder, GPtrArray *entries)
{
    struct rank_source source;
    TAKE(at, source.rank);
    TAKE(at, source.batches);
    definitions_unpack(&source.definitions, at);
    struct rank_state *state = rank_state_from(builder, &source);
    definitions_destroy(&source.definitions);
    if (!state)
        return false;
    TAKE(at, state->whole.unfinished);
    for (size_t i = 1; i < state->whole.path_count; i++) {
        size_t index;
        TAKE(at, state->whole.paths[i].sums);
        TAKE(at, state->whole.paths[i].samples);
        TAKE(at, index);
        if (index >= entries->len)
            g_ptr_array_set_size(entries, (int)index + 1);
        entries->pdata[index] = state->nodes[i]->entry;
    }
    parcel_take_landmarks(at, state->landmarks);
    rank_state_end(state);
    return true;
}

struct octave {
    size_t entry; /* SIZE_MAX ends the list */
    size_t number;
};

void parcel_put_durations(GString *parcel, const struct profile *profile)
{
    for (struct octave octave = {0}; octave.entry < profile->entries->len; octave.entry++) {
        const struct entry *entry = profile->entries->pdata[octave.entry];
        for (octave.number = 0; entry->durations && octave.number < HISTOGRAM_OCTAVES;
             octave.number++)
            if (entry->durations->octaves[octave.number]) {
                PUT(parcel, octave);
                put_bytes(parcel, entry->durations->octaves[octave.number],
                          HISTOGRAM_BUCKETS * sizeof(uint64_t));
            }
    }
    PUT(parcel, (struct octave){.entry = SIZE_MAX});
}

void parcel_take_durations(const char **at, const GPtrArray *entries)
{
    for (struct octave octave; TAKE(at, octave), octave.entry != SIZE_MAX;) {
        struct histogram *part = g_new0(struct histogram, 1);
        part->octaves[octave.number] = g_new(uint64_t, HISTOGRAM_BUCKETS);
        take_bytes(at, part->octaves[octave.number], HISTOGRAM_BUCKETS * sizeof(uint64_t));
        histogram_merge(&((struct entry *)entries->pdata[octave.entry])->durations, part);
    }
}
