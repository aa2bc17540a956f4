/* The table `matrix`, folded into blocks of ranks or hosts that a screen can show. */
#pragma once

#include "common/table.h"
#include "page/pack.h"

struct heat_map *heat_map_new(const struct table *matrix, bool is_by_host);
void heat_map_free(struct heat_map *map);

void heat_map_pack(const struct heat_map *map, struct pack *pack);
