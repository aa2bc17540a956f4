/* PyTorch numbers each operator's range, as in "aten::add, seq = 12, op_id = 345". */
#pragma once

#include <stddef.h>

/* Returns `name` if it has no such numbers, and else `plain`, with as much as fits of the rest. */
const char *without_sequence_numbers(const char *name, char *plain, size_t size);
