/* Keeps the sender's credentials those of its host. The kernel keeps them per thread, and glibc
 * does not know the sender, so a host that drops root would otherwise leave a thread that has it.
 */
#ifndef AGENT_SEND_CREDENTIALS_H
#define AGENT_SEND_CREDENTIALS_H

#include "agent/base/sys.h"

struct credentials;

/* The calling thread's, or NULL. */
struct credentials *credentials_read(void);
void credentials_free(struct credentials *credentials);

/* Makes them the calling thread's. False if that could not be done in full. */
bool credentials_adopt(const struct credentials *wanted);

#endif
