/* Prints what would get the agent into a process, ready to paste. */
#ifndef CLIENT_COMMANDS_DOCTOR_REMEDY_H
#define CLIENT_COMMANDS_DOCTOR_REMEDY_H

#include "client/commands/doctor/doctor.h"
#include "client/commands/doctor/patient.h"

/* A drop-in for a service, mounts for a container, and else a command line. */
void remedy_add(struct page *page, const struct setup *setup, const struct patient *patient);

#endif
