/* Prints what would get the agent into a process, ready to paste. */
#ifndef CLIENT_COMMANDS_DOCTOR_SETUP_ADVICE_H
#define CLIENT_COMMANDS_DOCTOR_SETUP_ADVICE_H

#include "client/commands/doctor/doctor.h"
#include "client/commands/doctor/process_facts.h"

/* A drop-in for a service, mounts for a container, and else a command line. */
void add_setup_advice(struct page *page, const struct setup *setup,
                      const struct process_facts *process);

#endif
