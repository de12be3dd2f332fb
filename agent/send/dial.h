/* Finds the daemon, and decides whether to trust it. Only the sender uses this. */
#ifndef AGENT_SEND_DIAL_H
#define AGENT_SEND_DIAL_H

/* A connected, non-blocking socket, or -errno. EAGAIN means that the daemon's queue is full. */
int dial_daemon(void);

#endif
