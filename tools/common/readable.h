/* Numbers for people: short, with their unit. The results are the caller's to free. */
#pragma once

#include <stdint.h>

char *readable_count(int64_t count); /* 1,234,567 */
char *readable_time(int64_t ns);     /* 1.23 ms */
char *readable_bytes(int64_t bytes); /* 1.18 MiB */
