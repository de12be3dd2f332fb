/* Gathers what a survey needs from a loaded module, and keeps the result. Runs in the sender. */
#include "agent/patch/target.h"

#include "agent/patch/functions.h"
#include "agent/patch/runtimes.h"
#include "agent/unwind/memory.h"

/* Displacements are 32 bits wide, and the stubs need some of that reach. */
enum { LARGEST_MODULE = 1 << 30 };

struct patch_target *_Atomic targets;
int64_t targets_committed_ns;

struct reader {
    const struct module *module;
    struct memory memory;
};

static uint64_t read_module(void *context, uint64_t address, size_t size)
{
    struct reader *reader = context;
    bool is_inside = address >= reader->module->start && address < reader->module->end - size;
    return is_inside ? memory_peek(&reader->memory, address, size) : 0;
}

/* From the file if it can be, since a debugger may have set breakpoints in memory. */
static bool copy_segment(struct survey *survey, const struct module *module,
                         const Elf64_Phdr *segment, uint8_t *code)
{
    uintptr_t start = module->bias + segment->p_vaddr;
    uintptr_t address = GREATER(start, survey->address);
    uintptr_t end = LESSER(start + segment->p_filesz, survey->address + survey->code_size);
    size_t size = end > address ? end - address : 0;
    code += address - survey->address;
    if (!size || (module->file >= 0 && sys_call(SYS_pread64, module->file, code, size,
                                                segment->p_offset + address - start) == (long)size))
        return true;
    survey->may_hold_breakpoints = true;
    return sys_peek(code, address, size);
}

static bool survey_module(struct patch_target *target, const struct elf_headers *headers)
{
    struct survey *survey = &target->survey;
    struct reader reader;
    uint8_t *code = sys_map_uninherited(survey->code_size);
    bool done = code != NULL;
    for (size_t i = 0; i < headers->file.e_phnum && done; i++)
        if (segment_is_code(&headers->segments[i]))
            done = copy_segment(survey, target->module, &headers->segments[i], code);
    reader.module = target->module;
    memory_open(&reader.memory, NULL);
    survey->code = code;
    survey->read = read_module;
    survey->context = &reader;
    survey->allocate = sys_map;
    survey->release = sys_unmap;
    done = done && survey_code(survey);
    sys_unmap(code, survey->code_size);
    survey->code = survey->context = NULL;
    return done;
}

static size_t state_size(const struct survey *survey)
{
    return survey->function_count * sizeof(struct function_state) +
           survey->site_count * sizeof(struct site_state) + survey->tap_count * sizeof(uint32_t);
}

/* Each function can have a few routes, and the first few of them more. */
static size_t stubs_needed(const struct survey *survey)
{
    enum { ROUTES_EACH = 4, SPARE_ROUTES = 60 };
    return survey->site_count + survey->tap_count + (size_t)survey->function_count * ROUTES_EACH +
           SPARE_ROUTES;
}

static enum obstacle fill(struct patch_target *target, uintptr_t only)
{
    static struct elf_headers headers;
    const struct module *module = target->module;
    struct survey *survey = &target->survey;
    if (!stubs_exist())
        return OBSTACLE_OTHER_CPU;
    if (!module_read_headers(module->header, &headers))
        return OBSTACLE_LOADING;
    struct runtime runtime = only ? (struct runtime){0} : runtime_of(module);
    if (runtime.obstacle)
        return runtime.obstacle;
    target->may_switch_stacks = runtime.may_switch_stacks;
    if (module->end - module->start > LARGEST_MODULE || !text_find(&target->text, module, &headers))
        return OBSTACLE_NO_MEMORY;
    survey->address = target->text.start;
    survey->code_size = (uint32_t)(target->text.end - target->text.start);
    enum obstacle obstacle = only ? functions_list_one(target, only) : functions_list(target);
    if (obstacle)
        return obstacle;
    if (!survey_module(target, &headers) || !(target->functions = sys_map(state_size(survey))) ||
        !region_open(&target->region, module, survey, stubs_needed(survey)))
        return OBSTACLE_NO_MEMORY;
    target->sites = (struct site_state *)(target->functions + survey->function_count);
    target->tap_stubs = (uint32_t *)(target->sites + survey->site_count);
    return OBSTACLE_NONE;
}

static void empty(struct patch_target *target)
{
    struct survey *survey = &target->survey;
    sys_unmap(target->saved_places, target_saved_places_size(target));
    region_close(&target->region);
    split_calls_free(target->split_calls);
    text_release(&target->text);
    sys_unmap(target->functions, state_size(survey));
    survey_release(survey);
    sys_unmap(survey->functions, target->function_capacity * sizeof *survey->functions);
    bytes_zero(survey, sizeof *survey);
    target->functions = NULL;
}

struct patch_target *target_open(const struct module *module, uintptr_t only)
{
    struct patch_target *target = sys_map(sizeof *target);
    if (!target)
        return NULL;
    target->module = module;
    target->slot_group = NO_SLOT_GROUP;
    target->obstacle = fill(target, only);
    if (target->obstacle)
        empty(target);
    return target;
}

void target_close(struct patch_target *target)
{
    empty(target);
    sys_unmap(target, sizeof *target);
}
