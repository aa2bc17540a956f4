/* Compiler hints for the hot path. */
#pragma once

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define EXPORT __attribute__((visibility("default")))
/* On a variable's declaration: reach it directly, not through the global offset table. */
#define INTERNAL __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CALLER() __builtin_return_address(0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
