/* The double of libcupti: callbacks and activity buffers. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "double.h"

enum {
    RECORD_BYTES = 256,
    MAX_ID = 2048,
};

/* A record's last bytes say where in it the times are. */
struct place_of_times {
    uint32_t start, end;
};

struct buffer {
    struct buffer *next;
    uint8_t *memory;
    size_t bytes, max_records, records;
    uint64_t finished_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscriber;
static _Atomic bool callback_is_enabled[CUPTI_CB_DOMAIN_SIZE][MAX_ID];
static _Atomic bool kind_is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static struct buffer *buffers; /* oldest first; the last is being filled */
static _Atomic size_t dropped;
static _Atomic bool is_stolen;

uint64_t double_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timestamp ? timestamp() : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* What needs no GPU is left to the real library. */
void *double_real(const char *name)
{
    static void *_Atomic library;
    if (!library)
        library = dlopen(REAL_CUPTI, RTLD_LAZY);
    return dlsym(library, name);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    const char *chosen = getenv("DOUBLE_VERSION");
    *version = chosen ? (uint32_t)strtoul(chosen, NULL, 10) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    (void)data;
    *handle = NULL;
    if (subscriber || getenv("DOUBLE_OTHER_SUBSCRIBER"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    (void)handle;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    (void)handle;
    callback_is_enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

void double_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (subscriber && callback_is_enabled[domain][id])
        subscriber(NULL, domain, id, data);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    timestamp = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    kind_is_enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kind_is_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

static bool is_full(const struct buffer *buffer)
{
    return (buffer->records + 1) * RECORD_BYTES > buffer->bytes ||
           (buffer->max_records && buffer->records == buffer->max_records);
}

/* A forced flush gives out unfinished records with no times. */
static void blank_unfinished(struct buffer *buffer, uint64_t now)
{
    for (size_t i = 0; i < buffer->records; i++) {
        uint8_t *record = buffer->memory + i * RECORD_BYTES;
        const struct place_of_times *place = (void *)(record + RECORD_BYTES - sizeof *place);
        if (*(uint64_t *)(record + place->end) > now)
            *(uint64_t *)(record + place->start) = *(uint64_t *)(record + place->end) = 0;
    }
}

/* A buffer with any unfinished record is kept back, unless forced. */
static void deliver(bool only_full, bool is_forced)
{
    uint64_t now = double_now();
    for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
        if (!is_forced && (buffer->finished_at > now || (only_full && !is_full(buffer)))) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        blank_unfinished(buffer, now);
        complete_buffer(NULL, 0, buffer->memory, buffer->bytes, buffer->records * RECORD_BYTES);
        free(buffer);
    }
}

void double_record(const void *record, size_t bytes, uint32_t start_offset, uint32_t end_offset)
{
    if (!kind_is_enabled[((const CUpti_Activity *)record)->kind] || is_stolen)
        return;
    pthread_mutex_lock(&lock);
    struct buffer **link = &buffers;
    while (*link && is_full(*link))
        link = &(*link)->next;
    if (!*link) {
        *link = calloc(1, sizeof **link);
        request_buffer(&(*link)->memory, &(*link)->bytes, &(*link)->max_records);
    }
    struct buffer *buffer = *link;
    uint8_t *copy = memcpy(buffer->memory + buffer->records++ * RECORD_BYTES, record, bytes);
    struct place_of_times place = {start_offset, end_offset};
    const uint64_t *end = (const uint64_t *)(copy + end_offset);
    memcpy(copy + RECORD_BYTES - sizeof place, &place, sizeof place);
    buffer->finished_at = *end > buffer->finished_at ? *end : buffer->finished_at;
    if (is_full(buffer))
        deliver(true, false);
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);
    deliver(false, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_BYTES : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context;
    (void)stream;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

void double_drop_records(size_t count)
{
    dropped += count;
}

void double_steal_buffers(void)
{
    is_stolen = true;
}

bool double_traces_kernels(void)
{
    return kind_is_enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}
