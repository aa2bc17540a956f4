#include "analysis/causes/script/scribes.h"

#include "analysis/causes/script/scribe.h"
#include "analysis/chores.h"

struct post {
    struct chore chore;
    struct scribe *scribe; /* NULL once it has written the last */
    GString *next, *lent;
    bool is_writing;
};

struct scribes {
    size_t count;
    struct post posts[];
};

static void write_block(struct chore *chore)
{
    struct post *post = (struct post *)chore;
    if (!scribe_write(post->scribe, post->next))
        g_clear_pointer(&post->scribe, scribe_free);
}

static void start_writing(struct post *post)
{
    g_string_truncate(post->next, 0);
    post->is_writing = post->scribe;
    if (post->is_writing)
        chore_start(&post->chore);
}

struct scribes *scribes_new(struct trace *trace, const char *briefings, size_t count)
{
    struct scribes *scribes = g_malloc(sizeof *scribes + count * sizeof *scribes->posts);
    scribes->count = count;
    for (struct post *post = scribes->posts; post < scribes->posts + count; post++) {
        *post = (struct post){.chore.run = write_block,
                              .scribe = scribe_new(trace, &briefings),
                              .next = g_string_new(NULL),
                              .lent = g_string_new(NULL)};
        start_writing(post);
    }
    return scribes;
}

void scribes_await(struct scribes *scribes, size_t index)
{
    struct post *post = &scribes->posts[index];
    if (post->is_writing)
        chore_finish(&post->chore);
    post->is_writing = false;
}

const GString *scribes_next(struct scribes *scribes, size_t index)
{
    struct post *post = &scribes->posts[index];
    scribes_await(scribes, index);
    GString *block = post->next;
    post->next = post->lent;
    start_writing(post);
    return post->lent = block;
}

void scribes_free(struct scribes *scribes)
{
    for (struct post *post = scribes->posts; post < scribes->posts + scribes->count; post++) {
        chore_cancel(&post->chore);
        g_clear_pointer(&post->scribe, scribe_free);
        g_string_free(post->next, true);
        g_string_free(post->lent, true);
    }
    g_free(scribes);
}
