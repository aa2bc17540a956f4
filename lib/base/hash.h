/* uthash, set up for use inside someone else's process: out of memory, an insertion fails and
 * leaves the item's hh.tbl NULL, where uthash would exit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

/* Spreads a pointer or handle over all bits, for the *_BYHASHVALUE macros. */
static inline unsigned hash_word(uint64_t word)
{
    return (unsigned)((word * 0x9e3779b97f4a7c15U) >> 32);
}
