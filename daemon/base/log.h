/* The daemon's log, on stderr. Any thread may call. */
#ifndef DAEMON_BASE_LOG_H
#define DAEMON_BASE_LOG_H

/* Control characters are replaced, so a line may quote what a peer sent. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For what a peer can cause at will: past a burst, lines are counted and left out. */
void log_peer(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
