/* Any bytes as x86-64 code. The first few give the functions' sizes. Whatever the survey plans to
 * write must lie in the code, and no byte may be planned twice.
 *
 * Options: -max_len=1024 */
#include <stdlib.h>
#include <string.h>

#include "common/code/survey.h"

enum { FUNCTIONS = 8, ADDRESS = 0x10000, LARGEST_CODE = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool planned[LARGEST_CODE];

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static void release(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

/* The code is its own data too. */
static uint64_t read_code(void *context, uint64_t address, size_t size)
{
    const struct survey *survey = context;
    uint64_t value = 0, offset = address - ADDRESS;
    if (offset < survey->code_size && size <= survey->code_size - offset)
        memcpy(&value, survey->code + offset, size);
    return value;
}

static void claim(const struct survey *survey, uint32_t offset, uint32_t size)
{
    for (uint32_t at = offset; at < offset + size; at++) {
        if (at >= survey->code_size || planned[at])
            abort();
        planned[at] = true;
    }
}

static void check_plans(const struct survey *survey)
{
    memset(planned, 0, sizeof planned);
    for (uint32_t i = 0; i < survey->function_count; i++) {
        const struct surveyed_function *function = &survey->functions[i];
        if (!function->tap_count) /* Taps and a jump are never in place together. */
            claim(survey, function->start + function->jump_at, function->jump_size);
        if (function->relay.donor_size)
            claim(survey, function->relay.offset - RELAY_IN_DONOR, function->relay.donor_size);
        else if (function->relay.offset)
            claim(survey, function->relay.offset, LONG_JUMP_SIZE);
        for (uint32_t tap = 0; tap < function->tap_count; tap++)
            claim(survey, survey->taps[function->first_tap + tap].offset, LONG_JUMP_SIZE);
    }
    for (uint32_t i = 0; i < survey->site_count; i++) {
        const struct call_site *site = &survey->sites[i];
        if (!site->is_moved)
            claim(survey, site->end - site->displacement_size, site->displacement_size);
        claim(survey, site->relay, site->relay ? LONG_JUMP_SIZE : 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= FUNCTIONS || size > LARGEST_CODE)
        return 0;
    struct surveyed_function functions[FUNCTIONS] = {0};
    struct survey survey = {
        .address = ADDRESS,
        .code = data + FUNCTIONS,
        .code_size = (uint32_t)size - FUNCTIONS,
        .functions = functions,
        .read = read_code,
        .context = &survey,
        .allocate = allocate,
        .release = release,
    };
    for (uint32_t i = 0, at = 0; i < FUNCTIONS; i++) {
        uint32_t length = data[i] % 32 + 1U, gap = data[i] / 64 * 5U;
        if (at + length > survey.code_size)
            break;
        functions[survey.function_count++] = (struct surveyed_function){
            .start = at,
            .size = length,
            .unwind_start = i,
            .unwind_end = i + 1,
            .facts = FUNCTION_STARTS_AS_CALLED | (data[i] & 32 ? FUNCTION_HAS_NOPS : 0),
        };
        at += length + gap;
    }
    if (survey_code(&survey))
        check_plans(&survey);
    survey_release(&survey);
    return 0;
}
