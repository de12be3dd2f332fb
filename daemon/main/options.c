/* The one table of gprofd's settings, which drives its options, its config keys and --help. */
#include "daemon/main/options.h"

#include <grp.h>
#include <pwd.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "daemon/http/access.h"
#include "daemon/main/config_file.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/scan.h"

enum { MAX_CONFIG_FILES = 8, MAX_CONFIG_SIZE = 1 << 20, MIN_DISK = 64000 };

struct assignment {
    struct settings *settings;
    void *field;
    const char *value;
    const char *config_path; /* NULL on the command line */
};

struct setting {
    const char *name;
    const char *argument; /* NULL for a switch */
    bool (*assign)(const struct assignment *, struct error *);
    size_t offset;
    const char *initial;
    const char *help;
};

static bool replace_text(char **field, const char *first, int first_length, const char *second,
                         struct error *error)
{
    char *joined = NULL;
    if (asprintf(&joined, "%.*s%s", first_length, first, second) < 0)
        return error_no_memory(error);
    free(*field);
    *field = joined;
    return true;
}

static bool join(char **field, const char *first, const char *second, struct error *error)
{
    return replace_text(field, first, (int)strlen(first), second, error);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The XDG specification says to ignore a relative path. */
static const char *xdg_directory(const char *name)
{
    const char *value = variable(name);
    return value && *value == '/' ? value : NULL;
}

static const char *home_directory(void)
{
    const char *home = variable("HOME");
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    return user ? user->pw_dir : home;
}

static bool assign_text(const struct assignment *to, struct error *error)
{
    return join(to->field, "", to->value, error);
}

static bool assign_path(const struct assignment *to, struct error *error)
{
    const char *home = strncmp(to->value, "~/", 2) == 0 ? home_directory() : NULL;
    if (home)
        return join(to->field, home, to->value + 1, error);
    const char *slash = to->config_path ? strrchr(to->config_path, '/') : NULL;
    if (slash && *to->value != '/')
        return replace_text(to->field, to->config_path, (int)(slash + 1 - to->config_path),
                            to->value, error);
    return assign_text(to, error);
}

static bool assign_switch(const struct assignment *to, struct error *error)
{
    const char *next = to->value;
    bool on = scan_word(&next, "yes true on 1");
    if ((!on && !scan_word(&next, "no false off 0")) || !scan_end(&next))
        return error_set(error, ERROR_USAGE, "'%.200s' is neither yes nor no", to->value);
    *(bool *)to->field = on;
    return true;
}

static bool assign_duration(const struct assignment *to, struct error *error)
{
    int64_t *ns = to->field;
    return duration_parse(to->value, ns, error) &&
           (*ns > 0 ||
            error_set(error, ERROR_USAGE, "'%.200s' is no time at all; try 1h or 7d", to->value));
}

static bool assign_disk_size(const struct assignment *to, struct error *error)
{
    uint64_t *bytes = to->field;
    return size_parse(to->value, bytes, error) &&
           (*bytes >= MIN_DISK ||
            error_set(error, ERROR_USAGE, "'%.200s' is %s, and the least is %s; try 500M or 1 GB",
                      to->value, size_format(*bytes).text, size_format(MIN_DISK).text));
}

static bool assign_read_group(const struct assignment *to, struct error *error)
{
    const struct group *group = getgrnam(to->value);
    const char *next = to->value;
    int number = 0;
    if (!group && !(scan_digits(&next, 1, 9, &number) && !*next))
        return error_set(error, ERROR_USAGE,
                         "there is no group '%.200s'; give a name or number from 'getent group'",
                         to->value);
    to->settings->read_gid = group ? group->gr_gid : (gid_t)number;
    return assign_text(to, error);
}

static bool assign_address(const struct assignment *to, struct error *error)
{
    struct http_access parsed = {0};
    return http_access_set_address(&parsed, to->value, error) && assign_text(to, error);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct setting table[] = {
    {"socket-dir", "DIR", assign_path, FIELD(socket_dir), NULL,
     "where agent.sock and control.sock go"},
    {"state-dir", "DIR", assign_path, FIELD(state_dir), NULL, "where history is kept"},
    {"config", "FILE", assign_path, FIELD(config), NULL, "read settings from this file"},
    {"check", NULL, assign_switch, FIELD(check), NULL, "validate and print the settings, and exit"},
    {"system", NULL, assign_switch, FIELD(system), NULL, "serve every user, not only this one"},
    {"read-group", "NAME", assign_read_group, FIELD(read_group), NULL,
     "let this group's members read every run"},
    {"retention", "DURATION", assign_duration, FIELD(retention_ns), "7d",
     "how long history is kept"},
    {"max-disk", "SIZE", assign_disk_size, FIELD(max_disk), "1 GB", "how much history is kept"},
    {"http", "ADDRESS:PORT", assign_address, FIELD(http), NULL,
     "serve pages, pprof and metrics, read-only"},
    {"http-token-file", "FILE", assign_path, FIELD(http_token_file), NULL,
     "require this token, and serve every user's runs"},
    {"exit-when-idle", "DURATION", assign_duration, FIELD(exit_when_idle_ns), NULL,
     "exit after this long with no agent or client"},
    {"help", NULL, assign_switch, FIELD(help), NULL, "print this help"},
    {"version", NULL, assign_switch, FIELD(version), NULL, "print the version"},
    {0},
};

/* False for the options that steer only the reading of settings, such as --check. */
static bool is_lasting(const struct setting *setting)
{
    return setting->offset < FIELD(config);
}

static bool is_named(const struct setting *setting, const char *name, size_t length)
{
    if (strlen(setting->name) != length)
        return false;
    for (size_t i = 0; i < length; i++) {
        const char *letter = name[i] == '_' ? "-" : name + i;
        if (!scan_char(&letter, setting->name[i]))
            return false;
    }
    return true;
}

static const struct setting *find_setting(const char *name, size_t length)
{
    for (const struct setting *setting = table; setting->name; setting++)
        if (is_named(setting, name, length))
            return setting;
    return NULL;
}

static bool assign(struct settings *settings, const struct setting *setting, const char *value,
                   const char *config_path, struct error *error)
{
    const char *dashes = config_path ? "" : "--";
    if (!value && !setting->argument)
        value = "yes";
    if (!value || !*value)
        return error_set(error, ERROR_USAGE, "%s%s needs a value: %s", dashes, setting->name,
                         setting->argument ? setting->argument : "yes or no");
    struct assignment to = {settings, (char *)settings + setting->offset, value, config_path};
    struct error cause;
    return setting->assign(&to, &cause) ||
           error_set(error, cause.code, "%s%s: %s", dashes, setting->name, cause.message);
}

static bool apply_arguments(struct settings *settings, int argc, char **argv, struct error *error)
{
    for (int i = 1; i < argc; i++) {
        const char *word = strcmp(argv[i], "-h") == 0 ? "--help" : argv[i];
        size_t length = strcspn(word, "=");
        const struct setting *setting =
            strncmp(word, "--", 2) == 0 ? find_setting(word + 2, length - 2) : NULL;
        if (!setting)
            return error_set(error, ERROR_USAGE, "unknown %s '%.200s'; see 'gprofd --help'",
                             *word == '-' ? "option" : "argument", word);
        const char *value = word[length] ? word + length + 1 : NULL;
        if (!value && setting->argument && i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0)
            value = argv[++i];
        if (!assign(settings, setting, value, NULL, error))
            return false;
    }
    return true;
}

struct config_source {
    struct settings *settings;
    const char *path;
};

static bool apply_key(void *context, const char *key, const char *value, struct error *error)
{
    const struct config_source *source = context;
    const char *name = strncmp(key, "--", 2) == 0 ? key + 2 : key;
    const struct setting *found = find_setting(name, strlen(name));
    if (found)
        return assign(source->settings, found, value, source->path, error);

    AUTO_BUFFER struct buffer known = {0};
    for (const struct setting *setting = table; setting->name; setting++)
        if (is_lasting(setting))
            buffer_printf(&known, "%s%s", known.size ? ", " : "", setting->name);
    return error_set(error, ERROR_USAGE, "unknown key '%.200s'; the keys are %s", key,
                     buffer_text(&known));
}

bool settings_apply_config(struct settings *settings, const char *path, const char *text,
                           size_t size, struct error *error)
{
    struct config_source source = {settings, path};
    return config_file_parse(path, text, size, apply_key, &source, error);
}

static bool choose_default_config(struct settings *settings, struct error *error)
{
    const char *xdg = xdg_directory("XDG_CONFIG_HOME");
    const char *home = home_directory();
    bool named = true;
    if (settings->system)
        named = join(&settings->config, SYSCONFDIR, "/gprofd.conf", error);
    else if (xdg)
        named = join(&settings->config, xdg, "/gprofd.conf", error);
    else if (home)
        named = join(&settings->config, home, "/.config/gprofd.conf", error);
    if (settings->config && access(settings->config, F_OK) != 0)
        free(TAKE(settings->config));
    return named;
}

/* A file's own `config` key names the file to read after it. */
static bool apply_config_files(struct settings *settings, struct error *error)
{
    for (int count = 0; settings->config; count++) {
        AUTO_FREE char *path = TAKE(settings->config);
        AUTO_BUFFER struct buffer text = {0};
        if (count == MAX_CONFIG_FILES)
            return error_set(error, ERROR_USAGE,
                             "over %d config files lead to %s; remove a 'config' line",
                             MAX_CONFIG_FILES, path);
        if (!file_read(&text, path, MAX_CONFIG_SIZE, error) ||
            !settings_apply_config(settings, path, buffer_text(&text), text.size, error))
            return false;
    }
    return true;
}

static bool choose_default_state_dir(char **field, struct error *error)
{
    const char *path = variable("GPROFD_STATE_DIR");
    if (path)
        return join(field, path, "", error);
    path = variable("STATE_DIRECTORY"); /* systemd separates several with colons */
    if (path)
        return replace_text(field, path, (int)strcspn(path, ":"), "", error);
    path = xdg_directory("XDG_STATE_HOME");
    if (path)
        return join(field, path, "/gprofd", error);
    path = home_directory();
    if (path)
        return join(field, path, "/.local/state/gprofd", error);
    return error_set(error, ERROR_USAGE, "there is no home to keep history in; give --state-dir");
}

static bool find_socket_dir(struct settings *settings, struct error *error)
{
    return socket_dir_find(&settings->sockets, settings->socket_dir, error) &&
           join(&settings->socket_dir, settings->sockets.path, "", error);
}

bool settings_load(struct settings *settings, int argc, char **argv, struct error *error)
{
    for (const struct setting *setting = table; setting->name; setting++)
        if (setting->initial && !assign(settings, setting, setting->initial, NULL, error))
            return false;
    if (!apply_arguments(settings, argc, argv, error))
        return false;
    if (settings->help || settings->version)
        return true;

    /* The arguments choose the config file, and are then applied again to override it. */
    return (settings->config || choose_default_config(settings, error)) &&
           apply_config_files(settings, error) && apply_arguments(settings, argc, argv, error) &&
           find_socket_dir(settings, error) &&
           (settings->state_dir || choose_default_state_dir(&settings->state_dir, error));
}

static void print_help(void)
{
    puts("Usage: gprofd [OPTION]...\n"
         "Collects and keeps the profiles of running programs, for gprofctl to query.\n"
         "It stays in the foreground and logs to stderr.\n");
    for (const struct setting *setting = table; setting->name; setting++) {
        int width = printf("  --%s %s", setting->name, setting->argument ? setting->argument : "");
        printf("%*s%s", 30 - width, "", setting->help);
        if (setting->initial)
            printf(" (default %s)", setting->initial);
        putchar('\n');
    }
    puts("\nA DURATION is like 30s, 1h30m or 7d, and a SIZE like 500M or 1 GB.\n"
         "Each option is also a 'key = value' line of the config file, which is by default\n"
         "~/.config/gprofd.conf, or with --system " SYSCONFDIR "/gprofd.conf.\n"
         "See gprofd(8).");
}

static void print_setting(const struct setting *setting, const void *field)
{
    if (setting->assign == assign_switch)
        printf("%s = %s\n", setting->name, *(const bool *)field ? "yes" : "no");
    else if (setting->assign == assign_disk_size)
        printf("%s = %s\n", setting->name, size_format(*(const uint64_t *)field).text);
    else if (setting->assign == assign_duration && *(const int64_t *)field)
        printf("%s = %s\n", setting->name, duration_format(*(const int64_t *)field).text);
    else if (setting->assign != assign_duration && *(char *const *)field)
        printf("%s = \"%s\"\n", setting->name, *(char *const *)field);
}

bool settings_answer(const struct settings *settings)
{
    if (settings->help) {
        print_help();
    } else if (settings->version) {
        puts("gprofd " PACKAGE_VERSION);
    } else if (settings->check) {
        for (const struct setting *setting = table; setting->name; setting++)
            if (is_lasting(setting))
                print_setting(setting, (const char *)settings + setting->offset);
    }
    return settings->help || settings->version || settings->check;
}

void settings_free(struct settings *settings)
{
    free(settings->socket_dir);
    free(settings->state_dir);
    free(settings->read_group);
    free(settings->http);
    free(settings->http_token_file);
    free(settings->config);
    *settings = (struct settings){0};
}
