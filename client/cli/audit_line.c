#include "client/cli/audit_line.h"

#include <sodium.h>
#include <string.h>

#include "common/base/units.h"
#include "proto/rules/names.h"

#define LINE_BYTES (4 * MIB)
#define BIT(name) (1U << (name))

typedef enum {
    TENANT,
    NUMBER,
    AT,
    ACTOR,
    ACTION,
    SUBJECT,
    DETAIL,
    AMOUNT,
    HASH,
    ROWS,
    HEAD,
    SIGNATURE,
    FORMAT,
    VERSION,
    PUBLIC_KEY,
    CHAINS,
    NAME_COUNT,
} Name;

static const char *const names[NAME_COUNT] = {
    "tenant", "number", "at",   "actor",     "action", "subject", "detail",     "amount",
    "hash",   "rows",   "head", "signature", "format", "version", "public_key", "chains",
};
static const unsigned numeric = BIT(NUMBER) | BIT(ROWS) | BIT(VERSION) | BIT(CHAINS);

typedef struct {
    unsigned present;
    const char *texts[NAME_COUNT];
    int64_t numbers[NAME_COUNT];
} Fields;

/* Of the start of `text`, that JSON takes as it is. */
static size_t plain_length(const char *text)
{
    const char *end = text;
    while ((uint8_t)*end >= ' ' && *end != '"' && *end != '\\')
        end++;
    return (size_t)(end - text);
}

static void add_name(GString *out, Name name)
{
    bool is_first = out->len == 0 || out->str[out->len - 1] == '\n';
    g_string_append(g_string_append(g_string_append(out, is_first ? "{\"" : ",\""), names[name]),
                    "\":");
}

static void add_text(GString *out, Name name, const char *text)
{
    if (!text || !*text)
        return;
    add_name(out, name);
    size_t length = plain_length(text);
    if (text[length]) {
        g_autoptr(json_object) node = json_object_new_string(text);
        g_string_append(out, tree_text(node));
        return;
    }
    g_string_append_c(out, '"');
    g_string_append_len(out, text, (gssize)length);
    g_string_append_c(out, '"');
}

static void add_number(GString *out, Name name, int64_t number)
{
    char digits[24];
    add_name(out, name);
    g_string_append_len(out, digits, snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, number));
}

void audit_line_add_start(GString *out, const char *public_key, size_t chains)
{
    add_text(out, FORMAT, AUDIT_FORMAT);
    add_number(out, VERSION, AUDIT_FORMAT_VERSION);
    add_text(out, PUBLIC_KEY, public_key);
    add_number(out, CHAINS, (int64_t)chains);
    g_string_append(out, "}\n");
}

void audit_line_add_row(GString *out, const Paddock__AuditRow *row)
{
    add_text(out, TENANT, row->tenant);
    add_number(out, NUMBER, row->number);
    add_text(out, AT, row->at ? time_format(row->at->micros).text : NULL);
    add_text(out, ACTOR, row->actor);
    add_text(out, ACTION, row->action);
    add_text(out, SUBJECT, row->subject);
    add_text(out, DETAIL, row->detail);
    add_text(out, AMOUNT, row->amount ? row->amount->dollars : NULL);
    add_text(out, HASH, row->hash);
    g_string_append(out, "}\n");
}

void audit_line_add_head(GString *out, const Paddock__SignedHead *head, const char *public_key)
{
    add_text(out, TENANT, head->tenant);
    add_number(out, ROWS, head->rows);
    add_text(out, HEAD, head->head);
    add_text(out, SIGNATURE, head->signature);
    add_text(out, PUBLIC_KEY, public_key);
    g_string_append(out, "}\n");
}

static bool take(char **cursor, char expected)
{
    while (**cursor == ' ' || **cursor == '\t' || **cursor == '\r')
        ++*cursor;
    bool found = **cursor == expected;
    *cursor += found;
    return found;
}

/* A text without escapes is ended where it lies. NULL if there is none, or it holds a NUL. */
static const char *take_text(AuditReader *reader, char **cursor)
{
    if (!take(cursor, '"'))
        return NULL;
    char *start = *cursor, *end = start + plain_length(start);
    bool has_escape = *end == '\\';
    while (end[0] == '\\' && end[1])
        end += 2 + plain_length(end + 2);
    if (*end != '"')
        return NULL;
    *cursor = end + 1;
    if (!has_escape) {
        *end = '\0';
        return start;
    }
    g_autofree char *quoted = g_strndup(start - 1, (size_t)(end - start) + 2);
    json_object *node = json_tokener_parse(quoted);
    if (!node)
        return NULL;
    g_ptr_array_add(reader->decoded, node);
    const char *text = json_object_get_string(node);
    return strlen(text) == (size_t)json_object_get_string_len(node) ? text : NULL;
}

static bool take_number(char **cursor, int64_t *ret_number)
{
    *cursor += strspn(*cursor, " \t");
    size_t digits = strspn(*cursor, G_CSET_DIGITS);
    if (digits == 0 || digits > 18 || (digits > 1 && **cursor == '0'))
        return false;
    *ret_number = strtoll(*cursor, cursor, 10);
    return true;
}

/* json-c would keep the last of a repeated field, where a person reads the first. */
static bool take_fields(AuditReader *reader, char *cursor, const char *end, Fields *fields,
                        Error *err)
{
    bool is_sound = take(&cursor, '{');
    for (Name name = TENANT; is_sound; name = (name + 1) % NAME_COUNT) {
        const char *key = take_text(reader, &cursor);
        if (!key || !take(&cursor, ':'))
            break;
        for (int tried = 1; strcmp(key, names[name]) != 0; name = (name + 1) % NAME_COUNT)
            if (tried++ == NAME_COUNT)
                return error_set(err, ERROR_INVALID, "it has the unknown field \"%.40s\"", key);
        if (fields->present & BIT(name))
            return error_set(err, ERROR_INVALID, "it has the field \"%s\" twice", key);
        fields->present |= BIT(name);
        if (numeric & BIT(name) ? !take_number(&cursor, &fields->numbers[name])
                                : !(fields->texts[name] = take_text(reader, &cursor)))
            return error_set(err, ERROR_INVALID, "its \"%s\" is cut short, or is not %s", key,
                             numeric & BIT(name) ? "a whole number" : "text");
        is_sound = take(&cursor, ',');
        if (!is_sound && take(&cursor, '}') && take(&cursor, '\0') && cursor > end)
            return true;
    }
    return error_set(err, ERROR_INVALID, "it is cut short, or is not one JSON object");
}

static bool read_hex(const Fields *fields, Name name, void *bytes, size_t size, Error *err)
{
    return audit_read_hex(fields->texts[name], bytes, size, err) ||
           error_prefix(err, "%s", names[name]);
}

/* The hash is of the value, so any other spelling of it is refused: it would be an unseen edit. */
static bool read_time(AuditReader *reader, const char *text, int64_t *ret_us)
{
    const size_t length = sizeof reader->minute - 1;
    if (strlen(text) != length + strlen("00.000000Z"))
        return false;
    if (memcmp(text, reader->minute, length) != 0) {
        Error unused;
        g_autofree char *start = g_strdup_printf("%.*s00.000000Z", (int)length, text);
        int64_t us = 0;
        if (!time_parse(start, &us, &unused) || !g_str_equal(time_format(us).text, start))
            return false;
        memcpy(reader->minute, text, length);
        reader->minute_us = us;
    }
    int64_t us = 0;
    text += length;
    for (const char *form = "59.999999Z"; *form; form++, text++) {
        if (g_ascii_isdigit(*form) ? *text < '0' || *text > *form : *text != *form)
            return false;
        us = g_ascii_isdigit(*form) ? us * 10 + (*text - '0') : us;
    }
    *ret_us = reader->minute_us + us;
    return true;
}

static bool read_row(AuditReader *reader, const Fields *fields, Error *err)
{
    AuditLine *line = &reader->line;
    const char *const *texts = fields->texts;
    line->head.number = fields->numbers[NUMBER];
    line->entry = (AuditEntry){0,
                               texts[ACTOR] ?: "",
                               texts[ACTION] ?: "",
                               texts[SUBJECT] ?: "",
                               texts[DETAIL] ?: "",
                               texts[AMOUNT] ? &line->amount : NULL};
    if (!read_time(reader, texts[AT], &line->entry.at_us))
        return error_set(err, ERROR_INVALID, "its time \"%.40s\" is not as an export writes one",
                         texts[AT]);
    if (texts[AMOUNT] && !(money_parse_signed(texts[AMOUNT], &line->amount, err) &&
                           g_str_equal(money_format(line->amount).text, texts[AMOUNT])))
        return error_set(err, ERROR_INVALID, "its amount \"%.40s\" is not as an export writes one",
                         texts[AMOUNT]);
    return read_hex(fields, HASH, &line->head.hash, KEY_BYTES, err);
}

static bool read_head(AuditReader *reader, const Fields *fields, Error *err)
{
    AuditHead *head = &reader->line.head;
    head->number = fields->numbers[ROWS];
    return read_hex(fields, HEAD, &head->hash, KEY_BYTES, err) &&
           read_hex(fields, SIGNATURE, head->signature, sizeof head->signature, err);
}

static bool read_start(AuditReader *reader, const Fields *fields, Error *err)
{
    reader->line.chains = fields->numbers[CHAINS];
    return (g_str_equal(fields->texts[FORMAT], AUDIT_FORMAT) &&
            fields->numbers[VERSION] == AUDIT_FORMAT_VERSION) ||
           error_set(err, ERROR_INVALID,
                     "it names a format other than " AUDIT_FORMAT " %d, which this paddock reads",
                     AUDIT_FORMAT_VERSION);
}

/* A line is of the first kind that has a field of its own in it. */
static const struct {
    AuditLineKind kind;
    unsigned needed, shared, optional;
    bool (*read)(AuditReader *reader, const Fields *fields, Error *err);
} kinds[] = {
    {AUDIT_LINE_ROW, BIT(NUMBER) | BIT(AT) | BIT(HASH), 0,
     BIT(TENANT) | BIT(ACTOR) | BIT(ACTION) | BIT(SUBJECT) | BIT(DETAIL) | BIT(AMOUNT), read_row},
    {AUDIT_LINE_HEAD, BIT(ROWS) | BIT(HEAD) | BIT(SIGNATURE), 0, BIT(TENANT) | BIT(PUBLIC_KEY),
     read_head},
    {AUDIT_LINE_START, BIT(FORMAT) | BIT(VERSION) | BIT(CHAINS), BIT(PUBLIC_KEY), 0, read_start},
    {AUDIT_LINE_KEY, BIT(PUBLIC_KEY)},
};

static bool read_line(AuditReader *reader, char *text, const char *end, Error *err)
{
    Fields fields = {0};
    if (!take_fields(reader, text, end, &fields, err))
        return false;
    size_t i = 0;
    while (i < G_N_ELEMENTS(kinds) - 1 && !(fields.present & kinds[i].needed))
        i++;
    unsigned needed = kinds[i].needed | kinds[i].shared;
    if (i == G_N_ELEMENTS(kinds) - 1 && fields.present != needed)
        return error_set(err, ERROR_INVALID, "it is neither a row nor a head");
    if (needed & ~fields.present)
        return error_set(err, ERROR_INVALID, "it lacks the field \"%s\"",
                         names[g_bit_nth_lsf(needed & ~fields.present, -1)]);
    unsigned foreign = fields.present & ~(needed | kinds[i].optional);
    if (foreign)
        return error_set(err, ERROR_INVALID, "it has the unknown field \"%s\"",
                         names[g_bit_nth_lsf(foreign, -1)]);

    AuditLine *line = &reader->line;
    line->kind = kinds[i].kind;
    line->chain = fields.texts[TENANT] ?: "";
    line->has_key = fields.texts[PUBLIC_KEY] != NULL;
    return (!line->has_key || read_hex(&fields, PUBLIC_KEY, &line->public_key, KEY_BYTES, err)) &&
           (!kinds[i].read || kinds[i].read(reader, &fields, err));
}

/* *ret_text is NULL at the end of the file. Otherwise a NUL stands at *ret_end. */
static bool cut_line(AuditReader *reader, char **ret_text, char **ret_end, Error *err)
{
    char *end = NULL;
    while (!(end = memchr(reader->buffer + reader->start, '\n', reader->end - reader->start))) {
        size_t kept = reader->end - reader->start;
        if (kept == LINE_BYTES)
            return error_set(err, ERROR_LIMIT,
                             "%s: line %" G_GINT64_FORMAT
                             " is longer than any that `paddock audit` "
                             "writes",
                             reader->name, reader->line_number + 1);
        memmove(reader->buffer, reader->buffer + reader->start, kept);
        reader->start = 0;
        reader->end = kept + fread(reader->buffer + kept, 1, MIN(LINE_BYTES - kept, 256 * KIB),
                                   reader->stream);
        if (ferror(reader->stream))
            return error_errno(err, "cannot read %s", reader->name);
        if (reader->end == 0) {
            *ret_text = NULL;
            return true;
        }
        if (reader->end == kept)
            reader->buffer[reader->end++] = '\n';
    }
    *ret_text = reader->buffer + reader->start;
    *ret_end = end;
    *end = '\0';
    reader->start = (size_t)(end + 1 - reader->buffer);
    reader->line_number++;
    return true;
}

bool audit_reader_next(AuditReader *reader, Error *err)
{
    AuditLine *line = &reader->line;
    char *text = NULL, *end = NULL;
    g_ptr_array_set_size(reader->decoded, 0);
    do {
        if (!cut_line(reader, &text, &end, err))
            return false;
        if (!text) {
            line->kind = AUDIT_LINE_END;
            return true;
        }
        if (reader->line_number == 1 && (uint8_t)*text >= 0xfe)
            return error_set(err, ERROR_INVALID, "%s is not UTF-8; save it as that, not as UTF-16",
                             reader->name);
        text += strncmp(text, "\ufeff", strlen("\ufeff")) == 0 ? strlen("\ufeff") : 0;
        text += strspn(text, " \t\r");
    } while (text == end);

    /* As `audit key` prints it. */
    line->has_key = g_ascii_isxdigit(*text) &&
                    audit_read_hex(g_strchomp(text), &line->public_key, KEY_BYTES, &line->fault);
    if (line->has_key)
        line->kind = AUDIT_LINE_KEY;
    else if (!read_line(reader, text, end, &line->fault) ||
             (*line->chain && !name_check(line->chain, &line->fault)))
        line->kind = AUDIT_LINE_FAULTY;
    return true;
}

static void release(void *node)
{
    json_object_put(node);
}

bool audit_reader_open(AuditReader *reader, const char *path, Error *err)
{
    /* This also picks the fastest BLAKE2b that the processor has. */
    if (sodium_init() < 0)
        return error_set(err, ERROR_INTERNAL, "cannot start libsodium");
    *reader = (AuditReader){.name = input_stream_name(path),
                            .buffer = g_malloc(LINE_BYTES),
                            .decoded = g_ptr_array_new_with_free_func(release)};
    return input_stream_open(path, &reader->stream, err);
}

void audit_reader_clear(AuditReader *reader)
{
    g_clear_pointer(&reader->stream, input_stream_close);
    g_clear_pointer(&reader->buffer, g_free);
    g_clear_pointer(&reader->decoded, g_ptr_array_unref);
}
