/* The section for code that the host calls directly. In a static link, only samples there can be
 * told from the host's. For C and assembly. */
#ifndef AGENT_BASE_HOOK_SECTION_H
#define AGENT_BASE_HOOK_SECTION_H

#define HOOK_SECTION gprof_agent_hook

#define QUOTE(word) #word
#define SECTION_NAMED(name) __attribute__((section(QUOTE(name))))
#define IN_HOOK SECTION_NAMED(HOOK_SECTION)

#endif
