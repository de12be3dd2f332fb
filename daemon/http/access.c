/* Reads the HTTP address and token, and checks requests against them. */
#include "daemon/http/access.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/scan.h"

enum { MAX_TOKEN_FILE_SIZE = 4096, SHORTEST_SAFE_TOKEN = 16 };

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TOKEN_ADVICE "make one with: (umask 077; head -c 24 /dev/urandom | base64 >FILE)"

/* A host is localhost, an IPv4 address or an IPv6 one in brackets. Nothing is looked up. */
static bool parse_host(struct http_access *access, const char *text, size_t length)
{
    char host[INET6_ADDRSTRLEN + 2];
    if (length < 2 || length >= sizeof host)
        return false;
    memcpy(host, text, length);
    host[length] = '\0';
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        access->address.v6.sin6_family = AF_INET6;
        return inet_pton(AF_INET6, host + 1, &access->address.v6.sin6_addr) == 1;
    }
    access->address.v4.sin_family = AF_INET;
    return inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1",
                     &access->address.v4.sin_addr) == 1;
}

static bool parse_address(struct http_access *access, const char *text, bool needs_port)
{
    const char *colon = strrchr(text, ':');
    if (!colon || strchr(colon, ']'))
        return !needs_port && parse_host(access, text, strlen(text));

    const char *next = colon + 1;
    int port = 0;
    if (!scan_digits(&next, 1, 5, &port) || *next || port > UINT16_MAX)
        return false;
    access->address.v4.sin_port = htons((uint16_t)port); /* where IPv6 has it too */
    return colon == text ? parse_host(access, "0.0.0.0", strlen("0.0.0.0"))
                         : parse_host(access, text, (size_t)(colon - text));
}

static bool is_loopback(const struct http_access *access)
{
    if (access->address.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&access->address.v6.sin6_addr);
    return ntohl(access->address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool http_host_is_loopback(const char *host)
{
    struct http_access named = {0};
    return host && parse_address(&named, host, false) && is_loopback(&named);
}

static void warn_if_weak(const struct buffer *token, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)))
        log_line("warning: the HTTP token in %s is open to every user; chmod o-rw it", path);
    if (token->size < SHORTEST_SAFE_TOKEN)
        log_line("warning: the HTTP token in %s is short enough to guess; " TOKEN_ADVICE, path);
}

static bool read_token(struct buffer *token, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer content = {0};
    struct error cause;
    if (!file_read(&content, path, MAX_TOKEN_FILE_SIZE, &cause))
        return error_set(error, cause.code, "--http-token-file: %.1500s", cause.message);

    const char *start = buffer_text(&content), *end = start + content.size;
    if (!strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        start += strlen(BYTE_ORDER_MARK);
    start += strspn(start, BLANKS);
    size_t length = strcspn(start, "\r\n");
    if (!length || start + length + strspn(start + length, BLANKS) != end)
        return error_set(error, ERROR_USAGE,
                         "--http-token-file: %.1000s must hold one line of text; " TOKEN_ADVICE,
                         path);
    while (strchr(BLANKS, start[length - 1]))
        length--;
    buffer_append(token, start, length);
    if (token->failed)
        return error_no_memory(error);
    warn_if_weak(token, path);
    return true;
}

bool http_access_set_address(struct http_access *access, const char *text, struct error *error)
{
    return parse_address(access, text, true) ||
           error_set(error, ERROR_USAGE,
                     "'%.200s' is not a numeric ADDRESS:PORT, like 127.0.0.1:6060 or [::1]:6060",
                     text);
}

bool http_access_load(struct http_access *access, const char *address, const char *token_file,
                      struct error *error)
{
    if (!http_access_set_address(access, address, error))
        return false;
    if (token_file)
        return read_token(&access->token, token_file, error);
    if (!is_loopback(access))
        return error_set(error, ERROR_USAGE,
                         "--http: '%.200s' is not a loopback address; use 127.0.0.1:%u, or add "
                         "--http-token-file to serve other machines",
                         address, ntohs(access->address.v4.sin_port));
    return true;
}

void http_access_free(struct http_access *access)
{
    buffer_free(&access->token);
}

/* Takes as long wherever the first difference is. */
static bool is_token(const struct buffer *token, const char *offered, size_t size)
{
    volatile size_t difference = size ^ token->size;
    for (size_t i = 0; i < size && token->size; i++)
        difference |= (unsigned char)(offered[i] ^ token->data[i % token->size]);
    return token->size && !difference;
}

static const char *after_scheme(const char *authorization, const char *scheme)
{
    size_t length = strlen(scheme);
    if (!authorization || strncasecmp(authorization, scheme, length) != 0 ||
        authorization[length] != ' ')
        return NULL;
    return authorization + length + strspn(authorization + length, " ");
}

bool http_access_has_token(const struct http_access *access, const char *authorization)
{
    const char *bearer = after_scheme(authorization, "Bearer");
    if (bearer)
        return is_token(&access->token, bearer, strlen(bearer));

    const char *basic = after_scheme(authorization, "Basic");
    AUTO_BUFFER struct buffer pair = {0};
    if (!basic || !base64_decode(&pair, basic, strlen(basic)))
        return false;
    const char *colon = memchr(buffer_text(&pair), ':', pair.size);
    return colon &&
           is_token(&access->token, colon + 1, pair.size - (size_t)(colon + 1 - pair.data));
}
