#include "analysis/profile.h"

#include <string.h>

#include "analysis/remarks.h"
#include "analysis/scan.h"
#include "analysis/tally.h"

enum {
    MAX_TREE_DEPTH = 1024
};

/* The year 2116. */
#define MAX_TIME_NS (INT64_C(1) << 62)

struct builder {
    struct profile *profile;
    struct trace *trace;
    const struct selection *selection;
    GHashTable *entries; /* sets */
    GHashTable *nodes;
    GPtrArray *durations[MAX_WORKERS]; /* each worker's histograms, by entry */
};

struct rank_state {
    struct builder *builder;
    size_t index; /* in the profile's ranks */
    int rank;
    struct node **nodes; /* by path */
    struct tally whole;  /* what the workers have handed in */
    struct tally workers[MAX_WORKERS];
};

/* Interning */

static unsigned hash_entry(const void *data)
{
    return g_str_hash(((const struct entry *)data)->name);
}

static gboolean same_entry(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return !strcmp(a->name, b->name) && !strcmp(a->kind, b->kind);
}

static unsigned hash_node(const void *data)
{
    const struct node *node = data;
    return (unsigned)(node->entry->index +
                      (node->parent ? node->parent->index + 1 : 0) * 2654435761U);
}

static gboolean same_node(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    return a->parent == b->parent && a->entry == b->entry;
}

static struct entry *intern_entry(struct builder *builder, const char *kind, const char *name)
{
    struct profile *profile = builder->profile;
    struct entry *entry =
        g_hash_table_lookup(builder->entries, &(struct entry){.kind = kind, .name = name});
    if (entry)
        return entry;
    entry = g_new0(struct entry, 1);
    entry->kind = g_string_chunk_insert_const(profile->text, kind);
    entry->name = g_string_chunk_insert(profile->text, name);
    entry->index = profile->entries->len;
    g_ptr_array_add(profile->entries, entry);
    g_hash_table_add(builder->entries, entry);
    return entry;
}

static struct node *intern_node(struct builder *builder, struct node *parent, struct entry *entry)
{
    struct node wanted = {.parent = parent, .entry = entry, .index = builder->profile->nodes->len};
    struct node *node = g_hash_table_lookup(builder->nodes, &wanted);
    if (node)
        return node;
    for (const struct node *above = parent; above; above = above->parent) {
        wanted.depth++;
        wanted.is_recursive |= above->entry == entry;
    }
    node = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(builder->profile->nodes, node);
    g_hash_table_add(builder->nodes, node);
    return node;
}

/* A rank's definitions */

static void add_loss(struct profile *profile, int rank, const char *cause, uint64_t count)
{
    remarks_add(profile->losses, profile->text, rank, cause, "", count);
}

static void take_remarks(struct profile *profile, int rank, const struct definitions *definitions)
{
    for (size_t i = 0; i < DEFINITION_COUNT(definitions, LOSSES); i++) {
        const struct loss_row *loss = DEFINITION(definitions, LOSSES, loss_row, i);
        add_loss(profile, rank, loss->cause, (uint64_t)loss->count);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = DEFINITION_COUNT(definitions, NOTES); i-- > 0;) {
        const struct note_row *note = DEFINITION(definitions, NOTES, note_row, i);
        if (g_hash_table_add(seen, (void *)note->key))
            remarks_add(profile->notes, profile->text, rank, note->key, note->value, 0);
    }
}

static bool is_sound_time(int64_t ns)
{
    return ns >= 0 && ns < MAX_TIME_NS;
}

static bool take_process(struct rank_state *state, const struct definitions *definitions)
{
    struct builder *builder = state->builder;
    struct profile *profile = builder->profile;
    if (DEFINITION_COUNT(definitions, PROCESS) != 1)
        return trace_damaged(builder->trace, state->rank, TABLE_PROCESS,
                             "it does not have one row");
    struct rank_profile rank = {.process = *DEFINITION(definitions, PROCESS, process_row, 0)};
    struct process_row *process = &rank.process;
    int64_t run_start_ns = profile->label.start_unix_ns;
    if (!is_sound_time(process->start_ns) || !is_sound_time(process->end_ns) ||
        !is_sound_time(process->start_unix_ns) || !is_sound_time(run_start_ns))
        return trace_damaged(builder->trace, state->rank, TABLE_PROCESS,
                             "it has an impossible time");
    process->rank = state->rank;
    for (const struct column_schema *column = schema[TABLE_PROCESS].columns; column->name; column++)
        if (column->type == COLUMN_TEXT)
            *column_text(column, process) =
                g_string_chunk_insert_const(profile->text, *column_text(column, process));

    /* What the rank's clock read when the run began. */
    int64_t origin_ns =
        process->start_ns - (process->start_unix_ns ? process->start_unix_ns - run_start_ns : 0);
    const struct selection *selection = builder->selection;
    state->whole.from_ns =
        selection->from_ns == INT64_MIN ? INT64_MIN : origin_ns + selection->from_ns;
    state->whole.to_ns = selection->to_ns == INT64_MAX ? INT64_MAX : origin_ns + selection->to_ns;
    rank.from_ns = MAX(process->start_ns, state->whole.from_ns) - origin_ns;
    rank.to_ns = MAX(rank.from_ns, MIN(process->end_ns, state->whole.to_ns) - origin_ns);
    profile->wall_ns += (uint64_t)(rank.to_ns - rank.from_ns);
    state->index = profile->ranks->len;
    g_array_append_val(profile->ranks, rank);

    if (strcmp(process->state, STATE_EXITED) != 0) {
        g_autofree char *cause = g_strconcat("the run is incomplete: ", process->state, NULL);
        add_loss(profile, state->rank, cause, 0);
    }
    return true;
}

static bool take_paths(struct rank_state *state, const struct definitions *definitions)
{
    size_t count = state->whole.path_count = DEFINITION_COUNT(definitions, PATHS);
    state->nodes = g_new0(struct node *, count);
    state->whole.paths = g_new0(struct path_tally, count);
    for (size_t i = 1; i < count; i++) {
        const struct path_row *path = DEFINITION(definitions, PATHS, path_row, i);
        struct node *parent = path->parent < i ? state->nodes[path->parent] : NULL;
        if (path->parent >= i || (parent && parent->depth == MAX_TREE_DEPTH))
            return trace_damaged(state->builder->trace, state->rank, TABLE_PATHS,
                                 "a row's parent is not an earlier row, or is nested too deep");
        state->nodes[i] = intern_node(state->builder, parent,
                                      intern_entry(state->builder, path->kind, path->name));
    }
    return true;
}

static void free_state(struct rank_state *state)
{
    g_free(state->whole.paths);
    g_free(state->nodes);
    g_free(state);
}

static void *begin_rank(void *context, struct group *group, int rank)
{
    struct rank_state *state = g_new0(struct rank_state, 1);
    state->builder = context;
    state->rank = rank;
    struct definitions definitions;
    definitions_init(&definitions);
    if (group_read(group, TABLE_PROCESS, &definitions) &&
        group_read(group, TABLE_PATHS, &definitions) &&
        group_read(group, TABLE_NOTES, &definitions) &&
        group_read(group, TABLE_LOSSES, &definitions) && take_process(state, &definitions) &&
        take_paths(state, &definitions))
        take_remarks(state->builder->profile, rank, &definitions);
    else
        g_clear_pointer(&state, free_state);
    definitions_destroy(&definitions);
    return state;
}

/* A rank's events */

static void enter(void *rank_state, int worker)
{
    struct rank_state *state = rank_state;
    GPtrArray *durations = state->builder->durations[worker];
    g_ptr_array_set_size(durations, (int)state->builder->profile->entries->len);
    struct tally *tally = &state->workers[worker];
    *tally = state->whole;
    tally->unfinished = 0;
    tally->paths = g_new(struct path_tally, tally->path_count);
    for (size_t i = 1; i < tally->path_count; i++)
        tally->paths[i] = (struct path_tally){
            .sums = NO_SUMS,
            .durations = (struct histogram **)&durations->pdata[state->nodes[i]->entry->index],
        };
}

static const char *rows(void *rank_state, int worker, enum table_id table, const char *data,
                        size_t count)
{
    return tally_rows(&((struct rank_state *)rank_state)->workers[worker], table, data, count);
}

static void leave(void *rank_state, int worker)
{
    struct rank_state *state = rank_state;
    struct tally *tally = &state->workers[worker];
    for (size_t i = 1; i < tally->path_count; i++) {
        sums_add(&state->whole.paths[i].sums, &tally->paths[i].sums);
        samples_add(&state->nodes[i]->entry->samples, &tally->paths[i].samples);
    }
    state->whole.unfinished += tally->unfinished;
    g_free(tally->paths);
}

/* From a rank's paths to nodes and entries */

/* One rank's part of some statistics. */
struct share {
    struct sums sums;
    uint64_t total_ns;
    uint64_t inner_ns; /* in its children */
};

static struct share *share_of(GHashTable *shares, struct statistics *statistics)
{
    struct share *share = g_hash_table_lookup(shares, statistics);
    if (!share)
        g_hash_table_insert(shares, statistics, share = g_new0(struct share, 1));
    return share;
}

static void add_share(void *key, void *value, void *rank_data)
{
    struct statistics *into = key;
    const struct share *share = value;
    int rank = *(const int *)rank_data;
    sums_add(&into->sums, &share->sums);
    if (share->sums.calls == 0)
        return;
    uint64_t total_ns = share->total_ns;
    into->total_ns += total_ns;
    /* Children exceed their parent only where some of its rows are lost. */
    into->self_ns += share->sums.time_ns - MIN(share->inner_ns, share->sums.time_ns);
    /* Ranks end in any order, and ties go to the lowest. */
    if (!into->ranks || total_ns < into->rank_min_ns ||
        (total_ns == into->rank_min_ns && rank < into->min_rank)) {
        into->rank_min_ns = total_ns;
        into->min_rank = rank;
    }
    if (!into->ranks || total_ns > into->rank_max_ns ||
        (total_ns == into->rank_max_ns && rank < into->max_rank)) {
        into->rank_max_ns = total_ns;
        into->max_rank = rank;
    }
    into->ranks++;
}

static void count_mpi_time(struct rank_profile *rank, const struct entry *entry, uint64_t time_ns)
{
    if (strcmp(entry->kind, "mpi") != 0)
        return;
    rank->mpi_ns += time_ns;
    if (g_str_has_prefix(entry->name, "MPI_Init") || !strcmp(entry->name, "MPI_Finalize"))
        rank->mpi_setup_ns += time_ns;
}

static void end_rank(void *rank_state)
{
    struct rank_state *state = rank_state;
    struct profile *profile = state->builder->profile;
    g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 1; i < state->whole.path_count; i++) {
        const struct sums *sums = &state->whole.paths[i].sums;
        struct node *node = state->nodes[i];
        struct share *by_node = share_of(shares, &node->statistics);
        struct share *by_entry = share_of(shares, &node->entry->statistics);
        sums_add(&by_node->sums, sums);
        sums_add(&by_entry->sums, sums);
        by_node->total_ns += sums->time_ns;
        by_entry->total_ns += node->is_recursive ? 0 : sums->time_ns;
        if (node->parent) {
            share_of(shares, &node->parent->statistics)->inner_ns += sums->time_ns;
            share_of(shares, &node->parent->entry->statistics)->inner_ns += sums->time_ns;
        }
        count_mpi_time(&g_array_index(profile->ranks, struct rank_profile, state->index),
                       node->entry, sums->time_ns);
    }
    g_hash_table_foreach(shares, add_share, &state->rank);
    if (state->whole.unfinished)
        add_loss(profile, state->rank,
                 "ends of ranges and calls that were still open; each counts up to the last sign "
                 "of life",
                 state->whole.unfinished);
    free_state(state);
}

/* The whole */

static void note_absent_ranks(struct builder *builder)
{
    const GArray *present = builder->trace->ranks;
    size_t next = 0;
    for (int rank = 0; rank < builder->trace->label.ranks; rank++)
        if (next < present->len && g_array_index(present, int, next) == rank)
            next++;
        else if (selection_has_rank(builder->selection, rank))
            add_loss(builder->profile, rank,
                     "ranks with no trace: ASYNC_TRACE or kprof did not reach them, or they "
                     "recorded nothing",
                     1);
}

static void free_entry(void *data)
{
    histogram_free(((struct entry *)data)->durations);
    g_free(data);
}

struct profile *profile_build(struct trace *trace, const struct selection *selection)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .label = trace->label,
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .ranks = g_array_new(false, false, sizeof(struct rank_profile)),
        .notes = remarks_new(),
        .losses = remarks_new(),
        .text = g_string_chunk_new(4096),
    };
    g_autoptr(GHashTable) entries = g_hash_table_new(hash_entry, same_entry);
    g_autoptr(GHashTable) nodes = g_hash_table_new(hash_node, same_node);
    struct builder builder = {profile, trace, selection, entries, nodes, {0}};
    for (int worker = 0; worker < MAX_WORKERS; worker++)
        builder.durations[worker] = g_ptr_array_new();

    static const struct visitor visitor = {TALLY_ROW_BYTES, begin_rank, enter, rows,
                                           leave,           end_rank};
    bool ok = scan(trace, selection, &visitor, &builder);
    note_absent_ranks(&builder);

    for (int worker = 0; worker < MAX_WORKERS; worker++) {
        GPtrArray *durations = builder.durations[worker];
        for (size_t i = 0; i < durations->len; i++)
            histogram_merge(&((struct entry *)profile->entries->pdata[i])->durations,
                            durations->pdata[i]);
        g_ptr_array_unref(durations);
    }
    if (!ok)
        g_clear_pointer(&profile, profile_free);
    return profile;
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->entries);
    g_ptr_array_unref(profile->nodes);
    g_array_unref(profile->ranks);
    g_hash_table_unref(profile->notes);
    g_hash_table_unref(profile->losses);
    g_string_chunk_free(profile->text);
    g_free(profile);
}
