#include "mpi/linkage.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct link_map *map_of(const void *address)
{
    Dl_info info;
    struct link_map *map;
    return address && dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

const char *linkage_name(const void *address)
{
    const struct link_map *map = map_of(address);
    return map ? map->l_name : NULL;
}

void *linkage_object(const void *address)
{
    const char *name = linkage_name(address);
    return name ? dlopen(*name ? name : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

bool linkage_is_kprofs(const void *address)
{
    return map_of(address) == map_of(map_of);
}

/* Globally first, then among the caller's own dependencies. */
static void *look_up(void *global, const char *symbol, const void *caller)
{
    void *found = dlsym(global, symbol);
    void *scope = found ? NULL : linkage_object(caller);
    if (scope)
        found = dlsym(scope, symbol);
    dlerror();
    return found;
}

void *linkage_find(const char *symbol, const void *caller)
{
    return look_up(RTLD_DEFAULT, symbol, caller);
}

void *linkage_next(const char *symbol, const void *caller)
{
    void *found = look_up(RTLD_NEXT, symbol, caller);
    return linkage_is_kprofs(found) ? NULL : found;
}

struct rewriting {
    const struct link_map *map;
    void *(*choose)(const char *symbol, bool is_weak, void *target);
    uintptr_t sealed_from, sealed_to; /* what the loader made read-only after relocating */
    bool has_failed;
};

static uintptr_t dynamic_value(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc has added the load address on most architectures. */
static const void *dynamic_table(const struct link_map *map, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(map, tag);
    return (const void *)(value < map->l_addr ? value + map->l_addr : value);
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

static bool store(const struct rewriting *job, void **slot, void *target)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uintptr_t page = page_of((uintptr_t)slot);
    bool is_sealed = page >= job->sealed_from && page < job->sealed_to;
    pthread_mutex_lock(&lock);
    bool is_writable = !is_sealed || mprotect((void *)page, 1, PROT_READ | PROT_WRITE) == 0;
    if (is_writable)
        __atomic_store_n(slot, target, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect((void *)page, 1, PROT_READ);
    pthread_mutex_unlock(&lock);
    return is_writable;
}

static void rewrite_table(struct rewriting *job, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const struct link_map *map = job->map;
    const ElfW(Rela) *relocations = dynamic_table(map, table);
    const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    size_t count = dynamic_value(map, size) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        const char *name = names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || strncmp(name + (*name == 'P'), "MPI_", 4) != 0)
            continue;
        void **slot = (void **)(map->l_addr + relocations[i].r_offset);
        void *target = job->choose(name, ELF64_ST_BIND(symbol->st_info) == STB_WEAK, *slot);
        job->has_failed |= target != *slot && !store(job, slot, target);
    }
}

static int find_sealed_part(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct rewriting *job = data;
    for (size_t i = 0; object->dlpi_name == job->map->l_name && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_GNU_RELRO) {
            job->sealed_from = page_of(object->dlpi_addr + segment->p_vaddr);
            job->sealed_to = page_of(object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
        }
    }
    return 0;
}

bool linkage_rewrite(const void *address,
                     void *(*choose)(const char *symbol, bool is_weak, void *target))
{
    struct rewriting job = {.map = map_of(address), .choose = choose};
    if (!job.map)
        return false;
    dl_iterate_phdr(find_sealed_part, &job);
    rewrite_table(&job, DT_RELA, DT_RELASZ);
    rewrite_table(&job, DT_JMPREL, DT_PLTRELSZ);
    return !job.has_failed;
}
