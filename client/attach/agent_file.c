/* Reads the agent's file, and leaves out what is only for debuggers. */
#include "client/attach/agent_file.h"

#include <elf.h>

#include "client/attach/glibc.h"
#include "client/base/installed.h"
#include "lib/base/file.h"
#include "lib/base/reader.h"

enum { MAX_AGENT_SIZE = 64 << 20 };

static bool read_at(const struct buffer *file, uint64_t offset, void *out, size_t size)
{
    struct reader reader = reader_of(file->data, file->size);
    reader_take(&reader, offset);
    reader_copy(&reader, out, size);
    return !reader.failed;
}

/* The first segment holds the names of the versions that it needs. */
static bool trim(struct agent_file *agent)
{
    struct buffer *file = &agent->copy;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint64_t end = 0;
    if (!read_at(file, 0, &header, sizeof header) || header.e_machine != arch_elf_machine)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!read_at(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment) ||
            segment.p_offset > file->size || segment.p_filesz > file->size - segment.p_offset)
            return false;
        if (segment.p_type != PT_LOAD)
            continue;
        if (!end)
            agent->glibc_version = glibc_newest_version(file->data, segment.p_filesz);
        end = segment.p_offset + segment.p_filesz;
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(file->data, &header, sizeof header);
    buffer_truncate(file, end);
    return end;
}

bool agent_file_read(struct agent_file *agent, struct error *error)
{
    agent->path = installed_agent(error);
    return agent->path && file_read(&agent->copy, agent->path, MAX_AGENT_SIZE, error) &&
           (trim(agent) ||
            error_set(error, ERROR_BAD_FILE,
                      "%s is damaged, or is for another CPU: install gprofd again", agent->path));
}

void agent_file_free(struct agent_file *agent)
{
    free(agent->path);
    buffer_free(&agent->copy);
}
