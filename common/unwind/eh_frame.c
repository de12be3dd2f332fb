/* Finds a function's entry in .eh_frame, as the Linux Standard Base lays it out.
 * Signal handler or sender. */
#include "common/unwind/eh_frame.h"

enum pointer_encoding {
    PE_ABSPTR = 0x00,
    PE_ULEB128 = 0x01,
    PE_UDATA2 = 0x02,
    PE_UDATA4 = 0x03,
    PE_UDATA8 = 0x04,
    PE_SLEB128 = 0x09,
    PE_SDATA2 = 0x0a,
    PE_SDATA4 = 0x0b,
    PE_SDATA8 = 0x0c,
    PE_FORMAT = 0x0f,
    PE_PCREL = 0x10,
    PE_DATAREL = 0x30,
    PE_BASE = 0x70,
};

/* Bounds the time that one entry can take. The largest that compilers make are a tenth of it. */
enum { MAX_ENTRY_SIZE = 1 << 20 };

static uint64_t read_number(struct cursor *cursor, unsigned encoding)
{
    switch (encoding & PE_FORMAT) {
    case PE_ULEB128:
        return cursor_uleb(cursor);
    case PE_UDATA2:
        return cursor_unsigned(cursor, 2);
    case PE_UDATA4:
        return cursor_unsigned(cursor, 4);
    case PE_SLEB128:
        return (uint64_t)cursor_sleb(cursor);
    case PE_SDATA2:
        return (uint64_t)cursor_signed(cursor, 2);
    case PE_SDATA4:
        return (uint64_t)cursor_signed(cursor, 4);
    case PE_ABSPTR:
    case PE_UDATA8:
    case PE_SDATA8:
        return cursor_unsigned(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

uintptr_t eh_frame_pointer(struct cursor *cursor, unsigned encoding)
{
    uintptr_t base = (encoding & PE_BASE) == PE_PCREL ? cursor->at : 0;
    if (!base && encoding & PE_BASE)
        cursor->failed = true;
    return base + read_number(cursor, encoding);
}

static uintptr_t index_field(struct memory *memory, uintptr_t header, uintptr_t field)
{
    return header + (uintptr_t)(int32_t)memory_peek(memory, field, sizeof(int32_t));
}

/* The entry of the last function that starts at or before `address`, or 0. */
static uintptr_t search_index(struct memory *memory, uintptr_t header, uintptr_t address)
{
    enum { PAIR_SIZE = 2 * sizeof(int32_t) };
    struct cursor cursor = {memory, header, UINTPTR_MAX, false};
    uint64_t version = cursor_unsigned(&cursor, 1);
    unsigned section_encoding = cursor_unsigned(&cursor, 1);
    unsigned count_encoding = cursor_unsigned(&cursor, 1);
    unsigned table_encoding = cursor_unsigned(&cursor, 1);
    read_number(&cursor, section_encoding);
    uint64_t count = read_number(&cursor, count_encoding);
    if (cursor.failed || version != 1 || table_encoding != (PE_DATAREL | PE_SDATA4) || !count)
        return 0;
    uintptr_t pair = cursor.at;
    while (count > 1) {
        uint64_t half = count / 2;
        if (index_field(memory, header, pair + half * PAIR_SIZE) <= address)
            pair += half * PAIR_SIZE;
        count -= half;
    }
    return index_field(memory, header, pair + sizeof(int32_t));
}

static struct cursor open_entry(struct memory *memory, uintptr_t entry)
{
    struct cursor cursor = {memory, entry, UINTPTR_MAX, false};
    uint64_t size = cursor_unsigned(&cursor, 4);
    if (size == UINT32_MAX)
        size = cursor_unsigned(&cursor, 8);
    cursor.failed |= size > MAX_ENTRY_SIZE;
    cursor.end = cursor.at + size;
    return cursor;
}

/* A string of up to seven letters, the first in the low byte. */
static uint64_t read_letters(struct cursor *cursor)
{
    uint64_t letters = 0;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        uint64_t letter = cursor_unsigned(cursor, 1);
        if (!letter)
            return letters;
        letters |= letter << shift;
    }
    cursor->failed = true;
    return 0;
}

static void read_augmentation(struct cursor *cursor, uint64_t letters, struct fde *fde)
{
    uint64_t size = cursor_uleb(cursor);
    struct cursor data = *cursor;
    cursor_skip(cursor, size);
    for (; letters; letters >>= 8) {
        char letter = (char)letters;
        if (letter == 'R')
            fde->pointer_encoding = cursor_unsigned(&data, 1);
        else if (letter == 'P')
            read_number(&data, cursor_unsigned(&data, 1));
        else if (letter == 'L')
            cursor_skip(&data, 1);
        else if (letter == 'S')
            fde->is_signal_frame = true;
    }
    cursor->failed |= data.failed;
}

static bool read_common_entry(struct memory *memory, uintptr_t entry, struct fde *fde)
{
    struct cursor cursor = open_entry(memory, entry);
    uint64_t id = cursor_unsigned(&cursor, 4);
    uint64_t version = cursor_unsigned(&cursor, 1);
    uint64_t letters = read_letters(&cursor);
    if (version == 4)
        cursor_skip(&cursor, 2); /* the sizes of addresses and segments */
    fde->code_factor = cursor_uleb(&cursor);
    fde->data_factor = (uint64_t)cursor_sleb(&cursor);
    fde->return_register = version == 1 ? cursor_unsigned(&cursor, 1) : cursor_uleb(&cursor);
    fde->pointer_encoding = PE_ABSPTR;
    fde->is_signal_frame = false;
    fde->has_augmentation = (char)letters == 'z';
    if (fde->has_augmentation)
        read_augmentation(&cursor, letters >> 8, fde);
    fde->common_program = cursor;
    return !cursor.failed && id == 0 && version >= 1 && version <= 4 &&
           (fde->has_augmentation || !letters);
}

bool eh_frame_read(struct memory *memory, uintptr_t entry, struct fde *fde)
{
    struct cursor cursor = open_entry(memory, entry);
    uintptr_t link = cursor.at;
    uint64_t distance = cursor_unsigned(&cursor, 4);
    if (!distance || !read_common_entry(memory, link - distance, fde))
        return false;
    fde->function = eh_frame_pointer(&cursor, fde->pointer_encoding);
    fde->size = read_number(&cursor, fde->pointer_encoding);
    if (fde->has_augmentation)
        cursor_skip(&cursor, cursor_uleb(&cursor));
    fde->program = cursor;
    return !cursor.failed;
}

bool eh_frame_find(struct memory *memory, uintptr_t eh_frame_hdr, uintptr_t address,
                   struct fde *fde)
{
    return eh_frame_read(memory, search_index(memory, eh_frame_hdr, address), fde) &&
           address - fde->function < fde->size;
}
