/* The writers. Each replaces its output whole or not at all, and reports its failures. */
#pragma once

#include "export/job.h"

/* `path` is NULL for standard output. */
typedef bool exporter(const struct job *job, const char *path);

exporter export_json, export_gzipped_json, export_otf2;

/* Says why, if this build cannot write OTF2 or cannot write it under that name. */
bool check_otf2_output(const char *path);
