/* What the HTTP door serves: each row of operations.def that has a path, and a few forms of its
 * own. */
#pragma once

#include "broker/http/visit.h"

typedef enum {
    BODY_NONE,
    BODY_FIELDS, /* a JSON object with more of the message's fields */
    BODY_JOBS,   /* a job or an array of them */
    BODY_BYTES,
} BodyKind;

struct Endpoint {
    const char *name;
    const char *method;
    const char *path; /* {NAME} is one segment, and {path} all the rest */
    const Operation *operation;
    const ProtobufCMessageDescriptor *message; /* that its parameters fill */
    BodyKind body;
    VisitStep *run; /* once visit->request is there */
};

/* NULL past the last. */
const Endpoint *endpoint_at(size_t index);

/* Sets the visit's endpoint, and the fields that the path gives. */
MUST_CHECK bool endpoint_find(Visit *visit, const char *method, const char *path, Error *err);

/* The steps of the forms that are more than one call with a JSON reply. */
VisitStep endpoint_submit, endpoint_logs, endpoint_download, endpoint_upload, endpoint_costs;
