/* Keeps users' text from being taken for anything else in a table. */
#pragma once

#include <stdio.h>

void csv_write_field(FILE *out, const char *text, char separator);

/* Returns text for the caller to free, or NULL without memory. */
char *markdown_escape(const char *text);
