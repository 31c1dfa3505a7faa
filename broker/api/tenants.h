/* Tenants as callers see them, and the operator's switches: pause, resume, halt and erase. */
#pragma once

#include "broker/engine/handler.h"

Paddock__Tenant *tenants_show(const Work *work, const Call *call, const Tenant *tenant);

/* A schedule's job is content, and a webhook's URL may hold a key. */
void tenants_drop_content(Paddock__Settings *settings);

/* What a call that waits for the tenant's erasure is parked under. */
JobName tenants_erasure_name(const Tenant *tenant);
