#include "export/otf2_definitions.h"

#include <string.h>

#include "base/clock.h"
#include "export/details.h"
#include "export/otf2_mpi.h"

enum {
    MACHINE = 0, /* the root of the system tree */
    MAX_TEXT_BYTES = OTF2_CHUNK_SIZE_MIN / 2,
};

/* Whether `key` is new to `numbers`, which then gives it the next from `first`. */
static bool number_anew(GHashTable *numbers, const void *key, uint32_t first, uint32_t *number)
{
    void *known;
    bool is_new = !g_hash_table_lookup_extended(numbers, key, NULL, &known);
    *number = is_new ? first + g_hash_table_size(numbers) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(*number));
    return is_new;
}

static OTF2_StringRef string(struct glossary *glossary, const char *text)
{
    char *key = g_strndup(text, MIN(strlen(text), MAX_TEXT_BYTES));
    OTF2_StringRef number;
    if (number_anew(glossary->strings, key, 0, &number))
        OTF2_GlobalDefWriter_WriteString(glossary->out, number, key);
    else
        g_free(key);
    return number;
}

static void define_tree_node(struct glossary *glossary, OTF2_SystemTreeNodeRef number,
                             const char *name)
{
    bool is_root = number == MACHINE;
    OTF2_GlobalDefWriter_WriteSystemTreeNode(glossary->out, number, string(glossary, name),
                                             string(glossary, is_root ? "machine" : "node"),
                                             is_root ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : MACHINE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(glossary->out, number,
                                                   is_root ? OTF2_SYSTEM_TREE_DOMAIN_MACHINE
                                                           : OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
}

/* The profile keeps one copy of each host's name. */
static OTF2_SystemTreeNodeRef host_of(struct glossary *glossary, const struct rank_profile *rank)
{
    OTF2_SystemTreeNodeRef number;
    if (number_anew(glossary->hosts, rank ? rank->process.host : NULL, MACHINE + 1, &number))
        define_tree_node(glossary, number, rank ? rank->process.host : "not exported");
    return number;
}

static void define_ranks(struct glossary *glossary)
{
    const struct profile *profile = glossary->job->report->profile;
    size_t next = 0;
    for (int rank = 0; rank < profile->label.ranks; rank++) {
        bool is_there =
            next < profile->ranks->len && profile_rank(profile, next)->process.rank == rank;
        OTF2_SystemTreeNodeRef host =
            host_of(glossary, is_there ? profile_rank(profile, next++) : NULL);
        g_autofree char *name = g_strdup_printf("MPI Rank %d", rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            glossary->out, (uint32_t)rank, string(glossary, name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            host, OTF2_UNDEFINED_LOCATION_GROUP);
    }
}

/* `within` holds the lists that are known to be. */
static bool is_within_job(const struct members *members, GHashTable *within)
{
    if (!members || g_hash_table_contains(within, members))
        return true;
    for (int i = 0; i < members->count; i++)
        if (members->ranks[i] < 0)
            return false;
    return g_hash_table_add(within, (void *)members);
}

static OTF2_CommRef *number_communicators(const GPtrArray *all)
{
    OTF2_CommRef *numbers = g_new(OTF2_CommRef, all->len);
    g_autoptr(GHashTable) within = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0, count = 0; i < all->len; i++) {
        const struct communicator *comm = all->pdata[i];
        numbers[i] =
            is_within_job(comm->groups[0], within) && is_within_job(comm->groups[1], within)
                ? count++
                : OTF2_UNDEFINED_COMM;
    }
    return numbers;
}

void glossary_open(struct glossary *glossary, const struct job *job, OTF2_Archive *archive)
{
    *glossary = (struct glossary){
        .job = job,
        .archive = archive,
        .out = OTF2_Archive_GetGlobalDefWriter(archive),
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hosts = g_hash_table_new(NULL, NULL),
        .devices = g_hash_table_new(NULL, NULL),
        .numbers = g_new0(uint32_t, item_name_count(job)),
        .comms = number_communicators(job->communicators->all),
    };
    OTF2_StringRef nothing = string(glossary, "");
#define DETAIL_NAME(id, name) name,
    static const char *const details[] = {DETAILS(DETAIL_NAME)};
    for (uint32_t key = 0; key < DETAIL_KEYS; key++)
        OTF2_GlobalDefWriter_WriteAttribute(glossary->out, key, string(glossary, details[key]),
                                            nothing, OTF2_TYPE_INT64);
    OTF2_GlobalDefWriter_WriteParadigm(glossary->out, OTF2_PARADIGM_MPI, string(glossary, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    OTF2_GlobalDefWriter_WriteParadigm(glossary->out, OTF2_PARADIGM_CUDA, string(glossary, "CUDA"),
                                       OTF2_PARADIGM_CLASS_ACCELERATOR);
    define_tree_node(glossary, MACHINE, "job");
    define_ranks(glossary);
}

static OTF2_RegionRef define_region(struct glossary *glossary, const struct item *item)
{
    const struct entry *entry = item->entry;
    bool is_mpi = !strcmp(entry->kind, "mpi");
    bool is_cuda_call = !strcmp(entry->kind, "cuda");
    OTF2_Paradigm paradigm = is_mpi                                  ? OTF2_PARADIGM_MPI
                             : is_cuda_call || entry->use != ON_HOST ? OTF2_PARADIGM_CUDA
                                                                     : OTF2_PARADIGM_USER;
    OTF2_RegionRole role = item->is_polling         ? OTF2_REGION_ROLE_ARTIFICIAL
                           : is_mpi                 ? mpi_role(entry->name)
                           : is_cuda_call           ? OTF2_REGION_ROLE_WRAPPER
                           : entry->use == GPU_COPY ? OTF2_REGION_ROLE_DATA_TRANSFER
                           : entry->use != ON_HOST  ? OTF2_REGION_ROLE_FUNCTION
                                                    : OTF2_REGION_ROLE_CODE;
    g_autofree char *name = item_name(item);
    OTF2_StringRef shown = string(glossary, name);
    OTF2_GlobalDefWriter_WriteRegion(glossary->out, glossary->regions, shown,
                                     entry->brief ? string(glossary, entry->symbol) : shown,
                                     string(glossary, entry->kind), role, paradigm,
                                     OTF2_REGION_FLAG_NONE, string(glossary, ""), 0, 0);
    return glossary->regions++;
}

static OTF2_MetricRef define_metric(struct glossary *glossary, const char *name)
{
    uint32_t number = glossary->metrics++;
    OTF2_GlobalDefWriter_WriteMetricMember(
        glossary->out, number, string(glossary, name), string(glossary, ""), OTF2_METRIC_TYPE_USER,
        OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string(glossary, ""));
    OTF2_GlobalDefWriter_WriteMetricClass(glossary->out, number, 1, &number,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    return number;
}

static OTF2_MarkerRef define_logger(struct glossary *glossary, const char *name)
{
    OTF2_MarkerWriter_WriteDefMarker(OTF2_Archive_GetMarkerWriter(glossary->archive),
                                     glossary->loggers, "log", name, OTF2_SEVERITY_NONE);
    return glossary->loggers++;
}

uint32_t glossary_number(struct glossary *glossary, const struct item *item)
{
    uint32_t *number = &glossary->numbers[item_name_index(item)];
    if (!*number)
        *number = 1 + (item->table == TABLE_COUNTERS ? define_metric(glossary, item->entry->name)
                       : item->table == TABLE_LOG    ? define_logger(glossary, item->entry->name)
                                                     : define_region(glossary, item));
    return *number - 1;
}

static OTF2_LocationGroupRef device_of(struct glossary *glossary, const struct rank_profile *rank,
                                       uint32_t device)
{
    uint32_t creator = (uint32_t)rank->process.rank;
    OTF2_LocationGroupRef number;
    if (number_anew(glossary->devices, GSIZE_TO_POINTER((size_t)device << 32 | creator),
                    (uint32_t)glossary->job->report->profile->label.ranks, &number)) {
        g_autofree char *name = g_strdup_printf("GPU %u of rank %u", device, creator);
        OTF2_GlobalDefWriter_WriteLocationGroup(glossary->out, number, string(glossary, name),
                                                OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                                                host_of(glossary, rank), creator);
    }
    return number;
}

void glossary_add_location(struct glossary *glossary, const struct rank_profile *rank,
                           OTF2_LocationRef location, const struct track_key *key, const char *name,
                           uint64_t events)
{
    bool is_stream = key->kind == TRACK_STREAM;
    OTF2_GlobalDefWriter_WriteLocation(
        glossary->out, location, string(glossary, name),
        is_stream ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM : OTF2_LOCATION_TYPE_CPU_THREAD, events,
        is_stream ? device_of(glossary, rank, key->device) : (uint32_t)location);
}

/* `ranks` is NULL for the list of all, which the others index. */
static void define_group(struct glossary *glossary, OTF2_GroupRef number, const int *ranks,
                         int count)
{
    g_autofree uint64_t *members = g_new(uint64_t, count);
    for (int i = 0; i < count; i++)
        members[i] = ranks ? (uint64_t)ranks[i] : location_of(i, 0);
    OTF2_GlobalDefWriter_WriteGroup(
        glossary->out, number, string(glossary, ""),
        ranks ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
        OTF2_GROUP_FLAG_NONE, (uint32_t)count, members);
}

static OTF2_GroupRef group_of(struct glossary *glossary, GHashTable *groups,
                              const struct members *members)
{
    OTF2_GroupRef number;
    if (number_anew(groups, members, 1, &number))
        define_group(glossary, number, members->ranks, members->count);
    return number;
}

static void define_communicators(struct glossary *glossary)
{
    const GPtrArray *all = glossary->job->communicators->all;
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    define_group(glossary, 0, NULL, glossary->job->report->profile->label.ranks);
    for (size_t i = 0; i < all->len; i++) {
        const struct communicator *comm = all->pdata[i];
        OTF2_CommRef number = glossary->comms[i];
        if (number == OTF2_UNDEFINED_COMM)
            continue;
        OTF2_StringRef name = string(glossary, comm->origin);
        OTF2_GroupRef group = group_of(glossary, groups, comm->groups[0]);
        if (comm->groups[1])
            OTF2_GlobalDefWriter_WriteInterComm(glossary->out, number, name, group,
                                                group_of(glossary, groups, comm->groups[1]),
                                                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteComm(glossary->out, number, name, group,
                                           comm->parent ? glossary->comms[comm->parent->index]
                                                        : OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
    }
}

void glossary_close(struct glossary *glossary, int64_t first_ns, int64_t last_ns)
{
    const struct job *job = glossary->job;
    define_communicators(glossary);
    uint64_t unix_ns = (uint64_t)job->report->profile->label.start_unix_ns + (uint64_t)first_ns -
                       (uint64_t)job->shift_ns;
    OTF2_GlobalDefWriter_WriteClockProperties(glossary->out, NS_PER_S, (uint64_t)first_ns,
                                              (uint64_t)(last_ns - first_ns) + 1, unix_ns);
    g_hash_table_unref(glossary->strings);
    g_hash_table_unref(glossary->hosts);
    g_hash_table_unref(glossary->devices);
    g_free(glossary->numbers);
    g_free(glossary->comms);
}
