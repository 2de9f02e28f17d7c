/* Debian's libgcc_eh.a finds a function's unwind tables through this call of glibc's. musl has only
   the older dl_iterate_phdr. */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>

struct dl_find_object {
    unsigned long long flags;
    void *start, *end, *link_map, *eh_frame;
};

static int search(struct dl_phdr_info *object, size_t size, void *data) {
    struct dl_find_object *found = data;
    int holds_address = 0;
    found->eh_frame = 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_EH_FRAME)
            found->eh_frame = (void *)start;
        if (header->p_type == PT_LOAD && (uintptr_t)found->start - start < header->p_memsz)
            holds_address = 1;
    }
    return holds_address;
}

int _dl_find_object(void *address, struct dl_find_object *found) {
    found->start = address;
    return dl_iterate_phdr(search, found) ? 0 : -1;
}
