/* Notices when the daemon's files are deleted or replaced under it, and puts that right. Loop only.
 */
#ifndef DAEMON_MAIN_REPAIR_H
#define DAEMON_MAIN_REPAIR_H

/* Takes the daemon, as its watch's check. It stops a daemon that cannot go on. */
void repair_check(void *context);

#endif
