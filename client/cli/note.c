/* paddock note: a tenant's memory. */
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/pages.h"
#include "proto/rules/bounds.h"

/* clang-format off */
#define NOTE_COLUMNS                                                                               \
    {"NAME", "/name"},                                                                             \
    {"VERSION", "/version"},                                                                       \
    {"USER", "/user"},                                                                             \
    {"CORRECTION", "/correction"},                                                                 \
    {"LABELS", "/labels"},                                                                         \
    {"CREATED", "/created_at"}
#define QUERY_FLAGS                                                                                \
    {"user", "USER", "also this user's notes, beside the whole tenant's"},                         \
    {"all-users", NULL, "also every user's notes"},                                                \
    {"label", "NAME=VALUE", "only notes with this label", .repeated = true},                       \
    PAGE_FLAGS
/* clang-format on */

static const Column columns[] = {NOTE_COLUMNS, {"TEXT", "/text", .longest = 100}, {NULL}};
static const Column version_columns[] = {
    NOTE_COLUMNS, {"AUTHOR", "/author"}, {"JOB", "/job"}, {"TEXT", "/text"}, {NULL}};

/* Adds the flags to `tree`, each of which is named as its field, and makes the message. */
static bool read_message(Invocation *invocation, json_object *tree,
                         const ProtobufCMessageDescriptor *type, void *ret_message, Error *err)
{
    static const char *const flags[] = {"user", "name", "job"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        char *text = NULL;
        if (!invocation_filled(invocation, flags[i], &text, err))
            return false;
        if (*text)
            json_object_object_add(tree, flags[i], json_object_new_string(text));
    }
    json_object *labels = json_object_new_object();
    json_object_object_add(tree, "labels", labels);
    return (invocation_pairs(invocation, "label", labels, err) &&
            mapping_from_json(invocation->arena, type, tree, ret_message, err)) ||
           invocation_misused(invocation);
}

static bool read_text(const Invocation *invocation, GString *text, Error *err)
{
    if (!invocation->words[0] && isatty(STDIN_FILENO))
        return error_set(err, ERROR_INVALID, "note add needs TEXT, or - to read standard input");
    return invocation_read_word(invocation->words[0] ?: "-", "note", NOTE_BYTES, text, err);
}

static bool run_add(Invocation *invocation, Error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_text(invocation, text, err))
        return invocation_misused(invocation);
    g_autoptr(json_object) tree = json_object_new_object();
    json_object_object_add(tree, "text", json_object_new_string_len(text->str, (int)text->len));
    Paddock__Note *note = NULL;
    if (!read_message(invocation, tree, &paddock__note__descriptor, &note, err))
        return false;
    paddock_new_id(note->id = arena_alloc(invocation->arena, PADDOCK_ID_BYTES));
    if (!invocation_call(invocation, "note_add", &note->base, &note, err))
        return false;
    table_print(columns, invocation->json, &note, 1, NULL);
    return true;
}

const Command command_note_add = {
    .name = "note add",
    .arguments = "[TEXT|-]",
    .summary = "Add a note for a tenant's jobs, or correct what a job did",
    .details = "Without TEXT, it is standard input. A correction ranks first in searches, and\n"
               "later jobs with its labels are handed it.",
    .example = "paddock note add --job " EXAMPLE_ID " 'Never close an issue that has a reply.'",
    .flags =
        (const Flag[]){
            {"job", "ID", "it corrects this job, whose user and labels it takes"},
            {"user", "USER", "it is this user's, and not the whole tenant's"},
            {"name", "NAME", "the same name again makes a new version"},
            {"label", "NAME=VALUE", "label the note", .repeated = true},
            {NULL},
        },
    .most_words = 1,
    .run = run_add,
};

static bool run_query(Invocation *invocation, Error *err)
{
    g_autoptr(json_object) tree = json_object_new_object();
    g_autofree char *words = g_strjoinv(" ", invocation->words);
    json_object_object_add(tree, "query", json_object_new_string(words));
    Paddock__NoteQuery *query = NULL;
    if (!read_message(invocation, tree, &paddock__note_query__descriptor, &query, err))
        return false;
    query->all_users = invocation_has(invocation, "all-users");
    if (invocation->words[0] && !*words)
        return error_set(err, ERROR_INVALID, "the query is empty") ||
               invocation_misused(invocation);
    const char *noun = *words || *query->name || query->n_labels > 0 ? "notes that match" : "notes";
    if (!*query->user && !query->all_users)
        noun = arena_printf(invocation->arena, "%s (users' own need --user or --all-users)", noun);
    return pages_print(invocation, "note_list", &query->base,
                       *query->name ? version_columns : columns, noun, err);
}

const Command command_note_search = {
    .name = "note search",
    .arguments = "QUERY...",
    .summary = "Search the notes' text: corrections first, then the best matches",
    .example = "paddock note search --tenant acme --user u_17 refund policy",
    .flags = (const Flag[]){QUERY_FLAGS, {NULL}},
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .run = run_query,
};

const Command command_note_list = {
    .name = "note list",
    .summary = "List the notes, newest first",
    .example = "paddock note list --tenant acme --all-users",
    .flags = (const Flag[]){{"name", "NAME", "every version of this note, with its whole text"},
                            QUERY_FLAGS,
                            {NULL}},
    .run = run_query,
};

static bool run_delete(Invocation *invocation, Error *err)
{
    Paddock__NoteDeleteRequest request = PADDOCK__NOTE_DELETE_REQUEST__INIT;
    request.name = invocation->words[0];
    Paddock__Empty *reply = NULL;
    if (!invocation_filled(invocation, "user", &request.user, err) ||
        !invocation_call(invocation, "note_delete", &request.base, &reply, err))
        return false;
    if (invocation->json)
        print_message(&request.base);
    else
        print_line("deleted note %s", request.name);
    return true;
}

const Command command_note_delete = {
    .name = "note delete",
    .arguments = "NAME",
    .summary = "Delete a note, with all of its versions",
    .example = "paddock note delete --tenant acme refund-policy",
    .flags =
        (const Flag[]){{"user", "USER", "it is this user's, and not the whole tenant's"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_delete,
};
