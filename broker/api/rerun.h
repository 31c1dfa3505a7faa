/* New jobs that are made from old ones: resume, fork and replay, and the start of a retry. */
#pragma once

#include "broker/api/intake.h"

/*
 * In the fetch step: an intake of the old job's spec under a new id, to be changed before
 * intake_want. The lineage is the intake's, and says where the old job started from, but not whom
 * it repeated.
 */
MUST_CHECK bool rerun_prepare(Work *work, const Call *call, const Job *old, const Uuid *id,
                              Intake **ret_intake, Paddock__Lineage **ret_lineage, Error *err);
