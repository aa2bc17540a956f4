/* Gives equal names, and equal places in the tree, one entry and one node across all ranks. */
#pragma once

#include "analysis/profile.h"

struct catalog *catalog_new(struct profile *profile);
void catalog_free(struct catalog *catalog);

/* Adds the node and its entry to the profile, if they are new. */
struct node *catalog_node(struct catalog *catalog, struct node *parent, const char *kind,
                          const char *symbol);
