/* Notices when the daemon's files are deleted or replaced under it, and puts that right. Loop only.
 */
#ifndef DAEMON_REPAIR_H
#define DAEMON_REPAIR_H

struct daemon;

/* Takes the daemon, as its watch's check. */
void repair_check(void *context);

#endif
