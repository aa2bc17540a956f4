#include "analysis/histogram.h"

void histogram_merge(struct histogram **into, struct histogram *from)
{
    if (!*into) {
        *into = from;
        return;
    }
    for (size_t i = 0; from && i < HISTOGRAM_OCTAVES; i++) {
        uint64_t **octave = &(*into)->octaves[i];
        if (!*octave)
            *octave = g_steal_pointer(&from->octaves[i]);
        for (size_t k = 0; from->octaves[i] && k < HISTOGRAM_BUCKETS; k++)
            (*octave)[k] += from->octaves[i][k];
    }
    histogram_free(from);
}

uint64_t histogram_count(const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; histogram && i < HISTOGRAM_OCTAVES; i++)
        for (size_t k = 0; histogram->octaves[i] && k < HISTOGRAM_BUCKETS; k++)
            count += histogram->octaves[i][k];
    return count;
}

uint64_t histogram_nth(const struct histogram *histogram, uint64_t nth)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < HISTOGRAM_OCTAVES; i++)
        for (uint64_t k = 0; histogram->octaves[i] && k < HISTOGRAM_BUCKETS; k++) {
            seen += histogram->octaves[i][k];
            if (seen < nth)
                continue;
            uint64_t width = i ? UINT64_C(1) << (i - 1) : 0;
            return i ? (HISTOGRAM_BUCKETS + k) * width + width / 2 : k;
        }
    return 0;
}

void histogram_free(struct histogram *histogram)
{
    for (size_t i = 0; histogram && i < HISTOGRAM_OCTAVES; i++)
        g_free(histogram->octaves[i]);
    g_free(histogram);
}
