#pragma once

#include "proto/report/export.h"

/* A cost report for a terminal: groups are rounded, and ledger rows are exact. */
extern const ReportFormat report_table;
