/* What a provider's API has to say about itself. Each is a module that fills in these tables. */
#pragma once

#include "worker/meter/reading.h"

typedef struct {
    /* The method and the path below any version. A * stands for a model's name. */
    const char *method, *path;
    const Rule *fields;       /* NULL if there is no body to read */
    const UsageFormat *usage; /* NULL if the call is free */
    NeedId need;
    bool embeds; /* there is no output */
    /* After the rules: what they cannot say, and changes that the request needs. May be NULL. */
    Inspector *prepare;
    void (*write_cap)(const Survey *survey, json_object *request, int64_t cap);
    bool insists_on_cap;

    /* Where the provider counts this request's input, if it does, and the fields that it takes. */
    const char *count_path, *count_fields;
    /* If the fields are not at the top of that request, gives the object that holds them. */
    json_object *(*count_holder)(json_object *count, const char *model);
} Endpoint;

typedef struct {
    const char *url_variable, *key_variable;
    const char *version;   /* the one to use where the route's url has no path */
    bool sdk_adds_version; /* to its base URL */
    const char *headers;   /* of a job's, those that pass, beside the common ones */
    const char *const *default_headers;
    const Endpoint *const *endpoints; /* ends with NULL */
    void (*respell)(json_object *object);
    /* Sees each of the job's headers, as "Name: value". May be NULL. */
    void (*survey_header)(Survey *survey, const char *header);
    const char *count_figure; /* in the reply to a count */

    void (*write_error)(json_object *body, unsigned status, const char *code, const char *message);
    /* Writes all but the turns, and gives the path below the version, for the caller to free. */
    char *(*write_prompt)(json_object *request, const Paddock__JobSpec *spec, const char *provider);
    void (*add_turn)(json_object *request, bool is_answer, const char *text);
    /* Appends the text, and gives the reason that the model stopped. */
    const char *(*read_answer)(json_object *reply, GString *answer);
} Api;

extern const Api openai_api, anthropic_api, gemini_api;

const Api *api_of(const Paddock__Route *route);

/* A turn as OpenAI and Anthropic both write it. */
void api_add_message(json_object *request, const char *role, const char *text);
void api_add_turn(json_object *request, bool is_answer, const char *text);

/* The length of a leading "/v1" or "/v1beta"; 0 if there is none. */
size_t api_version_length(const char *path);

/* NULL for an unknown path. *ret_model, for the caller to free, is what a * matched, or NULL. */
const Endpoint *api_find(const Api *api, const char *method, const char *path, char **ret_model);
