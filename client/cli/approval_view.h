/* What an approver reads. The job wrote most of it, so none of it can hide text or forge a line. */
#pragma once

#include "proto/messages/message.h"

/* The approval's own fields, and then the whole of its proposal or its job. */
void approval_print(const Paddock__Approval *approval);
